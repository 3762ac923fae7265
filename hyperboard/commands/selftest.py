"""`hyperboard selftest`."""

import socket
import time
from argparse import ArgumentParser, Namespace

from hyperboard.commands import options as shared
from hyperboard.commands.output import emit
from hyperboard.jobs.solving.scratch import scratch_folder
from hyperboard.jobs.solving.selftest import run_cases
from hyperboard.runtime.units import counted
from hyperboard.runtime.world import current_world


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", help="work in a temporary folder inside this, which all nodes see")
    shared.add_json(parser)


def run(options: Namespace) -> int:
    world, started = current_world(), time.monotonic()
    hosts = len(set(world.allgather(socket.gethostname())))
    failed = False
    with scratch_folder(world, options.dir) as directory:
        for case, ok in run_cases(world, directory):
            failed |= not ok
            emit(options, {"case": case, "ok": ok}, f"{'ok' if ok else 'FAILED':6} {case}")
    took = f"{'Failed' if failed else 'Passed'} in {time.monotonic() - started:.0f} s"
    ranks = f"{counted(world.size, 'rank')} on {counted(hosts, 'host')}"
    emit(options, None, f"{took}, with {ranks}. MPI: {world.library}")
    return int(failed)
