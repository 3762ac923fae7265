"""A job: solving many tables in dependency order, the small ones side by side."""

import itertools
import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hyperboard.checksums.publication import storing
from hyperboard.jobs.planning.dry_run import dry_run, least_bytes_per_rank
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.solving.job import Job
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.run import load_kernels
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition, Stopped
from hyperboard.jobs.solving.table import Solved, find, make
from hyperboard.jobs.solving.work_folder import WorkFolder
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.errors import InputError, StorageError
from hyperboard.runtime.machine import memory_per_rank_bytes
from hyperboard.runtime.tuning import loading_for_good
from hyperboard.runtime.units import counted, format_bytes
from hyperboard.runtime.world import World, agreed, is_agreed
from hyperboard.storage.folder import Folder

CELLS_WORTH_A_RANK = 1 << 24  # with fewer, a rank spends more time talking than working
MOST_SLICES_TO_SIMULATE = 100_000  # beyond that, a job that surely cannot fit is refused unseen
SURE_FIT_FACTOR = 20  # with so many times the least memory, no dry run is needed
NUMPY_BYTES_PER_WORD = 80  # the plain back end's dense temporaries
LEAST_DISK_BYTES_PER_CELL = 0.02


def solve_all(
    world: World,
    endings: Iterable[Ending],
    directory: Path,
    settings: Settings,
    stop: StopCondition,
    progress: Progress,
) -> Iterator[Solved]:
    """Yield on all ranks each table that is found or solved, the smaller ones first. Collective."""
    endings = with_smaller(endings)
    job = Job(world, directory, settings, stop, progress)
    found = world.on_root(lambda: {ending: find(job, ending) for ending in endings})
    if world.rank == 0:
        for ending in filter(found.get, endings):
            WorkFolder(directory, ending).tidy_if_abandoned()
    if missing := [ending for ending in endings if not found[ending]]:
        given = settings.memory_bytes
        available = memory_per_rank_bytes(world) if given is None else given
        if elsewhere := settings.journal_directory:
            world.on_all(lambda: try_writing(elsewhere))
        world.on_root(lambda: _check_fit(job, missing, available))
        ranks = counted(world.size, "rank")
        job.note(f"{len(missing)} to solve on {ranks}; MPI library: {world.library}")
        with loading_for_good():
            load_kernels(settings)  # now, so that no table's time includes it
        world.rest()
    for _, same_level in itertools.groupby(endings, lambda ending: ending.level):
        level = list(same_level)
        yield from filter(None, map(found.get, level))
        yield from _solve_level(job, [ending for ending in level if not found[ending]])


def _check_fit(job: Job, missing: Sequence[Ending], available_bytes: int) -> None:
    """Refuse a job that cannot succeed, before it allocates."""
    ranks, settings = job.world.size, job.settings
    largest = max(missing, key=lambda e: (least_bytes_per_rank(e, 1), len(e.material.black)))
    needed, bound = least_bytes_per_rank(largest, ranks), "at least"
    layout = Layout.choose(largest, settings.layout, ranks)
    is_small = layout.slices <= MOST_SLICES_TO_SIMULATE
    is_sure = is_small and SURE_FIT_FACTOR * needed <= available_bytes
    if not is_sure and (needed <= available_bytes or is_small):
        plan = replace(dry_run(largest, ranks, 2, settings.layout), packs=settings.pack)
        needed, bound = plan.peak_bytes_per_rank, "about"
    if settings.backend == "numpy":
        needed += (
            NUMPY_BYTES_PER_WORD
            * layout.slices
            * layout.slice_words
            // ranks
            // len(largest.stages)
        )
    if needed > available_bytes:
        raise InputError(
            f"{largest.name} needs {bound} {format_bytes(needed)} of memory for each of "
            f"{counted(ranks, 'rank')}, and each has {format_bytes(available_bytes)}: "
            "use more nodes (see hyperboard dry-run --memory)"
        )
    free = try_writing(job.directory)
    least = LEAST_DISK_BYTES_PER_CELL * sum(2 * ending.cells for ending in missing)
    if free < least:
        raise StorageError(
            f"{job.directory} has {format_bytes(free)} free, "
            f"and the tables need more than {format_bytes(least)}"
        )


def try_writing(folder: Path) -> int:
    """Make a folder, and write to it. Return how many bytes it has free."""
    if folder.is_file():
        raise InputError(f"{folder} is not a folder")
    with storing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(4096))
        return shutil.disk_usage(folder).free


def side_by_side(endings: Sequence[Ending], ranks: int) -> int:
    """Return how many groups the ranks form for endings that do not depend on each other."""
    group_size = math.ceil(max((e.cells for e in endings), default=1) / CELLS_WORTH_A_RANK)
    return max(1, min(len(endings), ranks // group_size))


def _solve_level(job: Job, endings: Sequence[Ending]) -> Iterator[Solved]:
    """Solve endings that do not depend on each other."""
    world = job.world
    if (groups := side_by_side(endings, world.size)) == 1:
        yield from (_solve_one(job, ending) for ending in endings)
        return
    colour = world.rank * groups // world.size
    group = replace(job, world=world.split(colour), progress=job.progress.in_a_crowd())
    solved, failure = {}, None
    try:
        for ending in endings[colour::groups]:
            solved[ending] = _solve_one(group, ending)
    except Exception as error:
        if not is_agreed(error):
            raise
        failure = error  # only this group knows of it so far
    group.world.close()
    world.rest()
    outcomes = world.allgather((solved, failure) if group.world.rank == 0 else ({}, None))
    everything = {ending: one for part, _ in outcomes for ending, one in part.items()}
    yield from (everything[ending] for ending in endings if ending in everything)
    if failures := [error for _, error in outcomes if error]:
        raise agreed(min(failures, key=lambda error: isinstance(error, Stopped)))


def _solve_one(job: Job, ending: Ending) -> Solved:
    if reason := job.stop.reason(job.world):
        raise agreed(Stopped(f"stopped by {reason} before {ending.name}"))
    solved = make(job, ending)
    if not solved.reused:
        size = job.world.on_root(lambda: _size_bytes(job, ending))
        ranks = counted(job.world.size, "rank")
        job.note(
            f"{ending.name}: solved in {solved.solve_seconds:.2f} s on {ranks}, "
            f"{format_bytes(size)} written in {solved.write_seconds:.2f} s"
        )
    return solved


def _size_bytes(job: Job, ending: Ending) -> int:
    with Folder(job.directory) as folder:
        return folder.table(ending).size_bytes
