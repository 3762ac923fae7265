"""How far a folder has got with a table."""

from hyperboard.checksums import locks
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.solving import checkpoints
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import DamagedTableError, HyperboardError, IncompleteTableError
from hyperboard.runtime.units import format_bytes
from hyperboard.storage.folder import WORK_SUFFIX, Folder
from hyperboard.storage.reader import Table


def whole_table(folder: Folder, ending: Ending) -> Table:
    """Open a table, and make sure that each of its shards is there, is its own, and is not cut."""
    table = folder.table(ending)
    for shard in table.header.shards:
        table.chunk(0, shard["runs"][0][0])
    return table


def is_done(folder: Folder, ending: Ending, confirm: bool) -> bool:
    """Say whether a table is there, and as well checked as is wanted. It must then be whole."""
    if not folder.holds(ending):
        return False
    return bool(whole_table(folder, ending).header.provenance["confirmed_by"]) or not confirm


def begun(folder: Folder) -> list[Ending]:
    return folder.endings() + folder.endings(WORK_SUFFIX)


def states_of(folder: Folder, endings: list[Ending]) -> list[tuple[Ending, str, str]]:
    """Return these endings and the smaller ones, each with its state and some detail."""
    return [(ending, *_state(folder, ending)) for ending in with_smaller(endings)]


def _state(folder: Folder, ending: Ending) -> tuple[str, str]:
    if folder.holds(ending):
        try:
            table = whole_table(folder, ending)
        except IncompleteTableError as error:
            return "incomplete", str(error)
        except HyperboardError as error:
            return "damaged" if isinstance(error, DamagedTableError) else "unreadable", str(error)
        confirmed = ", confirmed" if table.header.provenance["confirmed_by"] else ""
        return "done", format_bytes(table.size_bytes) + confirmed
    work = folder.work_folder(ending)
    ply = checkpoints.newest_ply(work)
    saved = "" if ply is None else f"saved up to ply {ply}"
    if holder := locks.holder(work):
        return "running", ", ".join(filter(None, (holder, saved)))
    return ("checkpointed", saved) if saved else ("missing", "")
