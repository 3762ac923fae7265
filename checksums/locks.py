"""The lock that keeps two jobs from solving one table.

It only saves work: a table's correctness rests on publication. The holder is the owner of the
highest-numbered lock file. A dead holder's lock is taken over by creating the next number, which
only one job can do, whereas two could both succeed in deleting a lock and making it again.
"""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from hyperboard.checksums.publish import new_token

HEARTBEAT_SECONDS = 10
STALE_SECONDS = 180  # NFS clients may see a file's time a minute late


def _process_space() -> str:
    """Name the set of processes among which a process id means the same as here."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def _numbers(folder: Path) -> list[int]:
    with suppress(FileNotFoundError):
        return sorted(int(name[5:]) for name in os.listdir(folder) if name.startswith("lock."))
    return []


def _server_time(folder: Path) -> float:
    """Return the time by the clock that stamps this folder's files."""
    probe = folder / f"clock.{new_token()}"
    try:
        probe.touch()
        return probe.stat().st_mtime
    except OSError:  # a reader may lack the right to write
        return time.time()
    finally:
        with suppress(OSError):
            probe.unlink()


def _is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _live_holder(folder: Path, number: int) -> str | None:
    path = folder / f"lock.{number}"
    try:
        with open(path) as file:  # opening makes NFS fetch the attributes afresh
            text, beaten = file.read(), os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return None
    if _server_time(folder) - beaten > STALE_SECONDS:
        return None
    try:
        owner: dict[str, Any] = json.loads(text)
        if owner["space"] == _process_space() and not _is_running(owner["pid"]):
            return None
        return f"process {owner['pid']} on {owner['host']}"
    except (ValueError, KeyError, TypeError):
        return "a job that is starting"


def holder(folder: Path) -> str | None:
    """Describe the live job that holds a folder's lock, if there is one."""
    numbers = _numbers(folder)
    return _live_holder(folder, numbers[-1]) if numbers else None


class Lock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path: Path | None = None
        self._released = threading.Event()

    def acquire(self) -> bool:
        """Take the lock unless a live job holds it."""
        numbers = _numbers(self._folder)
        if numbers and _live_holder(self._folder, numbers[-1]):
            return False
        number = max(numbers, default=0) + 1
        path = self._folder / f"lock.{number}"
        owner = {"host": socket.gethostname(), "pid": os.getpid(), "space": _process_space()}
        try:
            self._folder.mkdir(exist_ok=True)
            file = open(path, "x")  # noqa: SIM115
        except (FileExistsError, FileNotFoundError):  # another job was first, or just finished
            return False
        self._path = path
        try:
            with file:
                json.dump(owner, file)
        except OSError:
            self.release()
            raise
        threading.Thread(target=self._beat, args=(path,), daemon=True).start()
        return True

    def _beat(self, path: Path) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(path)

    def release(self) -> None:
        """Give the lock up, and remove the folder if nothing else is in it."""
        self._released.set()
        if self._path is None:
            return
        mine = int(self._path.suffix[1:])
        with suppress(OSError):
            for number in _numbers(self._folder):
                if number <= mine:
                    (self._folder / f"lock.{number}").unlink(missing_ok=True)
            self._folder.rmdir()
        self._path = None
