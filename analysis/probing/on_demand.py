"""Tables with castling rights, which are so small that a probe can wait for them to be solved.

`hyperboard solve` does that in a process of its own, in a temporary folder with links to the
tables that it needs. So the folder that is probed is only read, and no solver is loaded here.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

from hyperboard.checksums.publication import storing
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import HyperboardError
from hyperboard.runtime.world import environment_without_launcher
from hyperboard.storage.folder import Folder, options_of
from hyperboard.storage.reader import Table

MOST_CELLS = 1 << 24  # six men on 8x8, with one right
MOST_CLOCKED_CELLS = 1 << 18  # five men, as dtm50 looks its exits up for each pass

_scratch_folders: weakref.WeakKeyDictionary[Folder, Folder] = weakref.WeakKeyDictionary()


def is_solved_on_demand(ending: Ending) -> bool:
    most = MOST_CLOCKED_CELLS if ending.metric.clock_plies else MOST_CELLS
    return bool(ending.game.castling) and ending.cells <= most


def _remove(path: str, process: int) -> None:
    if os.getpid() == process:  # and not in a forked one
        shutil.rmtree(path, ignore_errors=True)


def _scratch_of(folder: Folder) -> Folder:
    """Return a folder that lasts as long as this one, and shares its cache and open files."""
    if folder not in _scratch_folders:
        with storing(Path(tempfile.gettempdir())):
            path = tempfile.mkdtemp(prefix="hyperboard-castling-")
        weakref.finalize(folder, _remove, path, os.getpid())
        _scratch_folders[folder] = Folder(path)
        _scratch_folders[folder].cache = folder.cache
    return _scratch_folders[folder]


def needed_by(ending: Ending) -> list[Ending]:
    """Return all that an ending leads to, the same men without rights first."""
    found = dict.fromkeys([ending.with_men(ending.men), ending])
    for one in (reached := list(found)):
        fresh = [small for small in one.smaller if small not in found]
        found |= dict.fromkeys(fresh)
        reached += fresh
    return reached


def solved_on_demand(folder: Folder, ending: Ending) -> Table:
    """`folder` must hold the tables without rights of `needed_by`."""
    scratch = _scratch_of(folder)
    if not scratch.holds(ending):
        for one in filter(folder.holds, scratch.missing(needed_by(ending))):
            with storing(link := scratch.path_of(one)):
                link.unlink(missing_ok=True)
                link.symlink_to(folder.path_of(one).absolute())
        words = [str(ending.material), *options_of(ending), "--dir", str(scratch.path), "--json"]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "hyperboard", "solve", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=environment_without_launcher(),
            check=False,
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise HyperboardError(f"{ending.name} could not be solved: {cause}")
    return scratch.table(ending)
