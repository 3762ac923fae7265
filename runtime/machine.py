"""What this node and this process have to offer."""

import os
import resource
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from hyperboard.runtime.world import World

_LAUNCHERS = ("mpiexec", "mpirun", "prterun", "orterun", "srun")


def _cgroup_limits() -> list[int]:
    """Return the memory limits that a container or a batch system has set."""
    limits = []
    groups = Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # no such controller, or no limit
                limits.append(int(Path(f"/sys/fs/cgroup/{controllers}{folder}", name).read_text()))
    return limits


def memory_per_rank_bytes(world: World) -> int:
    """Return the memory that each rank can count on, including what it has now. Collective."""
    host = socket.gethostname()
    ranks = world.allgather((host, psutil.Process().memory_info().rss))
    neighbours = [used for name, used in ranks if name == host]
    node = min([psutil.virtual_memory().available + sum(neighbours), *_cgroup_limits()])
    share = node // len(neighbours)
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        share = min(share, address_space)
    return int(min(world.allgather(share)))


def process_age_seconds() -> float:
    return float(time.time() - psutil.Process().create_time())


def peak_memory_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # unlike getrusage, this leaves out the parent's memory before exec
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def logs_to_terminal() -> bool:
    """Say whether standard error ends on a terminal, also when a launcher forwards it there."""
    if os.isatty(2):
        return True
    try:
        launchers = [p for p in psutil.Process().parents()[:2] if p.name().startswith(_LAUNCHERS)]
        ends = [os.readlink(f"/proc/{pid}/fd/2") for pid in ["self", *(p.pid for p in launchers)]]
    except (OSError, psutil.Error):
        return False
    return ends[0].startswith("pipe:") and ends[-1].startswith(("/dev/pts/", "/dev/tty"))
