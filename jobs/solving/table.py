"""Making one table: take its lock, solve it, perhaps confirm it, write it and publish it."""

import math
import os
import shutil
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hyperboard.checksums import locks
from hyperboard.checksums.publication import (
    new_token,
    publish,
    read_sealed,
    storing,
    sync,
    write_sealed,
)
from hyperboard.game.men import SIDES
from hyperboard.jobs.solving import checkpoints
from hyperboard.jobs.solving.run import Job, Run
from hyperboard.jobs.solving.stop_condition import Stopped
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import STYLES
from hyperboard.runtime.errors import FaultError
from hyperboard.runtime.machine import peak_memory_bytes
from hyperboard.runtime.world import agreed
from hyperboard.storage.folder import Folder
from hyperboard.storage.format import Header, Storage, chunk_cells_for, palette_of
from hyperboard.storage.integrity import check_bytes
from hyperboard.storage.reader import Table
from hyperboard.storage.writer import TableWriter
from hyperboard.version import VERSION

LOCK_POLL_SECONDS = (0.05, 5.0)  # at first, and at most


@dataclass(frozen=True)
class Solved:
    """A table that `solve` made or found. The times are 0 for one that it found."""

    material: str
    metric: str
    name: str  # of the table, which tells the game too
    path: Path
    digest: str
    reused: bool
    solve_seconds: float = 0.0
    write_seconds: float = 0.0


def _names(ending: Ending) -> tuple[str, str, str]:
    return str(ending.material), ending.metric.name, ending.name


def find(job: Job, ending: Ending) -> Solved | None:
    """Return the published table, if it is there and as well checked as the job wants."""
    with Folder(job.directory) as folder:
        if not folder.holds(ending):
            return None
        table = folder.table(ending)
        if job.settings.confirm and not table.header.provenance["confirmed_by"]:
            return None
        return Solved(*_names(ending), table.path, table.header.digest, True)


def make(job: Job, ending: Ending) -> Solved:
    """Solve and publish a table, unless another job does so first. Collective."""
    with _locked(job, ending):
        return job.world.on_root(lambda: find(job, ending)) or _solve(job, ending)


@contextmanager
def _locked(job: Job, ending: Ending) -> Iterator[None]:
    work = Folder(job.directory).work_folder(ending)
    lock = locks.Lock(work)

    def acquire() -> bool:
        with storing(work):
            return lock.acquire()

    pause, longest_pause = LOCK_POLL_SECONDS
    announced = False
    while not job.world.on_root(acquire):
        if not announced and (holder := job.world.on_root(lambda: locks.holder(work))):
            job.note(f"{ending.name}: waiting for {holder}, which is solving it")
            announced = True
        if reason := job.stop.reason(job.world, waiting=True):
            raise agreed(Stopped(f"stopped by {reason} while waiting for {ending.name}"))
        time.sleep(pause)
        pause = min(pause * 1.2, longest_pause)
    try:
        if job.world.rank == 0:
            _tidy(job, ending)
        yield
    finally:
        if job.world.rank == 0:
            if lock.is_held():
                _tidy(job, ending, ended=True)
            lock.release()


def clear_up(job: Job, ending: Ending) -> None:
    """Clear up after a job that died when it had just published a table. Not collective."""
    work = Folder(job.directory).work_folder(ending)
    lock = locks.Lock(work)
    with suppress(OSError):  # a table may be reused from a folder that is read-only
        if work.exists() and lock.acquire():
            _tidy(job, ending, ended=True)
            lock.release()


def _tidy(job: Job, ending: Ending, ended: bool = False) -> None:
    """Remove what a dead or finished run left, apart from checkpoints that are still of use."""
    folder = Folder(job.directory)
    work = folder.work_folder(ending)
    shards = []
    try:
        if folder.holds(ending):
            shards = folder.table(ending).header.shards
            # What is newer than the table belongs to a run that is confirming it.
            _forget(work, up_to=folder.path_of(ending).stat().st_mtime)
    except Exception:  # the caller reports a damaged table; until then nothing is removed
        return
    in_use = {Path(shard["path"]).parts[0] for shard in shards}
    for path in folder.path.glob(f"{ending.name}.*.shards"):
        if path.name not in in_use:
            shutil.rmtree(path, ignore_errors=True)
    if ended:  # before the run, a damaged checkpoint must stay to be named
        checkpoints.prune(work)


def _forget(work: Path, up_to: float = math.inf) -> None:
    """Remove what runs had saved by some time, so that none resumes from it."""
    for path in [*work.glob("run-*/*.checkpoint"), *work.glob("*.confirmation")]:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime <= up_to:
                path.unlink()


def _confirmation(job: Job, ending: Ending) -> dict[str, Any]:
    """Solve under another layout, and return what that run found. It survives a checkpoint."""
    layout = next(name for name in STYLES if name != job.settings.layout)
    path = Folder(job.directory).work_folder(ending) / f"{layout}.confirmation"
    confirmation: dict[str, Any] | None = job.world.on_root(lambda: read_sealed(path))
    if confirmation is None:
        with Run(job, ending, layout) as run:
            run.solve()
            job.world.on_all(lambda: deque(run.batches(), maxlen=0))
            digest, statistics = run.summary()
        found = {"layout": layout, "digest": digest, "statistics": statistics}
        job.world.on_root(lambda: write_sealed(path, found))
        return found
    return confirmation


def _solve(job: Job, ending: Ending) -> Solved:
    world, started = job.world, time.perf_counter()
    folder = Folder(job.directory)
    try:
        confirmation = _confirmation(job, ending) if job.settings.confirm else None
        with Run(job, ending, job.settings.layout) as run:
            run.solve()
            solve_seconds = time.perf_counter() - started
            draft, header = _write(job, run, solve_seconds, confirmation)
        if confirmation:
            world.on_all(lambda: _compare(header, confirmation))
            with world.on_all(lambda: Table(draft, shard_folder=folder.path)) as table:
                check_bytes(world, table)
                world.on_all(lambda: _compare(table.header, confirmation))
    except FaultError:
        if world.rank == 0:  # there is no telling which run went wrong, so keep neither
            _forget(folder.work_folder(ending))
        raise
    world.on_root(lambda: _publish(folder, draft, header))
    world.on_root(lambda: _forget(folder.work_folder(ending)))
    write_seconds = time.perf_counter() - started - solve_seconds
    return Solved(
        *_names(ending), folder.path_of(ending), header.digest, False, solve_seconds, write_seconds
    )


def _compare(header: Header, confirmation: dict[str, Any]) -> None:
    if (header.digest, header.statistics) != (confirmation["digest"], confirmation["statistics"]):
        raise FaultError(
            f"{header.ending.name} is not published: the layouts {header.provenance['layout']} "
            f"and {confirmation['layout']} gave different results"
        )


def _write(
    job: Job, run: Run, solve_seconds: float, confirmation: dict[str, Any] | None
) -> tuple[Path, Header]:
    world, settings, ending = job.world, job.settings, run.layout.ending
    token = world.broadcast(new_token())
    palettes = tuple(palette_of(code for s, code in run.decided if s == side) for side in SIDES)
    storage = Storage(token, chunk_cells_for(run.layout), palettes)
    draft = Folder(job.directory).work_folder(ending) / f"{token}.tmp"
    sharded = 2 * ending.cells > settings.shard_cells
    shards = job.directory / f"{ending.name}.{token}.shards" if sharded else None
    writer = TableWriter(world, run.partition, storage, settings.compression, draft, shards)
    with closing(writer):
        writer.write(run.batches(), run.stop_if_asked)
        digest, statistics = run.summary()
        provenance = {
            "program": f"hyperboard {VERSION}",
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "host": socket.gethostname(),
            "mpi": world.library,
            "ranks": world.size,
            "backend": settings.backend,
            "layout": run.layout.name,
            "leading_axes": run.layout.leading,
            "confirmed_by": confirmation and confirmation["layout"],
            "solve_seconds": round(solve_seconds, 3),
            "peak_bytes_per_rank": max(world.allgather(peak_memory_bytes())),
        }
        shard_list = writer.shard_list() if world.rank == 0 else []
        header = Header(ending, storage, digest, statistics, provenance, run.built_from, shard_list)
        writer.finish(header)
    return draft, header


def _publish(folder: Folder, draft: Path, header: Header) -> None:
    path = folder.path_of(header.ending)
    with Table(draft) as table:
        if (table.header.digest, table.header.statistics) != (header.digest, header.statistics):
            raise FaultError(f"{draft} does not read back as it was written")
    with storing(path):
        if publish(draft, path):
            return
        with Table(path) as table:
            other = table.header
        if other.digest != header.digest:
            raise FaultError(f"{path} differs from this run's result, and is left as it is")
        if header.provenance["confirmed_by"] and not other.provenance["confirmed_by"]:
            os.replace(draft, path)
            sync(path.parent)
