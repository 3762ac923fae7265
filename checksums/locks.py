"""The lock that keeps two jobs from solving one table.

It only saves work: a table's correctness rests on publication. The holder is the live job
that has a lock file. A dead holder's lock is taken over by creating the next number, which only one
job can do, whereas two could both succeed in deleting a lock and making it again.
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

from hyperboard.checksums.publication import entries, new_token

HEARTBEAT_SECONDS = 10
STALE_SECONDS = 180  # NFS clients may see a file's time a minute late


def _process_space() -> str:
    """Name the set of processes among which a process id means the same as here."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def _numbers(folder: Path) -> list[int]:
    return sorted(int(path.suffix[1:]) for path in entries(folder, r"lock\.[0-9]+"))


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
        with open(path, "rb") as file:  # opening makes NFS fetch the attributes afresh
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
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        # No job takes a garbled lock for its own, but one that is being written reads as blank.
        return None if text.strip(b"\0") else "a job that is starting"


def holder(folder: Path, but: int | None = None) -> str | None:
    """Describe the live job that holds a folder's lock, leaving one lock's number out."""
    holders = (_live_holder(folder, number) for number in _numbers(folder) if number != but)
    return next(filter(None, holders), None)


class Lock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._number = 0
        self._owner = json.dumps(
            {
                "host": socket.gethostname(),
                "pid": os.getpid(),
                "space": _process_space(),
                "token": new_token(),
            }
        )
        self._released = threading.Event()

    @property
    def _path(self) -> Path:
        return self._folder / f"lock.{self._number}"

    def acquire(self) -> bool:
        """Take the lock unless a live job holds it."""
        earlier = _numbers(self._folder)
        self._number = max(earlier, default=0) + 1
        if holder(self._folder):
            return False
        with suppress(FileExistsError):
            self._folder.mkdir()
        try:
            file = open(self._path, "x")  # noqa: SIM115
        except (FileExistsError, FileNotFoundError):  # another job was first, or just finished
            if self._folder.is_symlink():
                self._folder.stat()  # a link to nowhere would never get better
            return False
        try:
            with file:
                file.write(self._owner)
        except OSError:
            self._remove()
            raise
        # The numbers start again after a release, so a job that looked later may have a lower one.
        if holder(self._folder, but=self._number):
            self._remove()
            return False
        for number in earlier:
            (self._folder / f"lock.{number}").unlink(missing_ok=True)
        threading.Thread(target=self._beat, daemon=True).start()
        return True

    def is_held(self) -> bool:
        """Say whether the lock is still ours: a job that stalls for minutes may lose it."""
        try:
            return self._path.read_bytes() == self._owner.encode()
        except OSError:
            return False

    def is_gone(self) -> bool:
        """Say whether the lock is proved to be lost, which a failure to read does not."""
        try:
            return self._path.read_bytes() != self._owner.encode()
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                if self.is_held():
                    os.utime(self._path)

    def _remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
            self._folder.rmdir()

    def release(self) -> None:
        """Give the lock up, and remove the folder if nothing else is in it."""
        self._released.set()
        if self.is_held():
            self._remove()
