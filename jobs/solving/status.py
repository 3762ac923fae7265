"""How far a folder has got with a table."""

from hyperboard.checksums import locks
from hyperboard.jobs.solving import checkpoints
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import HyperboardError
from hyperboard.runtime.units import format_bytes
from hyperboard.storage.folder import Folder


def status_of(folder: Folder, ending: Ending) -> tuple[str, str]:
    """Return done, damaged, running, checkpointed or missing, and some detail."""
    if folder.holds(ending):
        try:
            table = folder.table(ending)
        except HyperboardError as error:
            return "damaged", str(error)
        confirmed = ", confirmed" if table.header.provenance["confirmed_by"] else ""
        return "done", format_bytes(table.size_bytes) + confirmed
    work = folder.work_folder(ending)
    checkpoint = checkpoints.newest(work)
    saved = f"saved up to ply {checkpoint.ply}" if checkpoint else ""
    if holder := locks.holder(work):
        return "running", ", ".join(filter(None, (holder, saved)))
    return ("checkpointed", saved) if checkpoint else ("missing", "")
