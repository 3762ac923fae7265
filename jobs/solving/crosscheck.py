"""A job that solves endings, and compares each with the independent solver."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from hyperboard.analysis.verification.audit import CheckResult, outcome
from hyperboard.analysis.verification.independent import check_size, crosscheck
from hyperboard.jobs.solving.campaign import solve_all
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.scratch import scratch_folder
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.world import World
from hyperboard.storage.folder import Folder


def crosscheck_all(
    world: World, endings: Sequence[Ending], directory: str | None, settings: Settings
) -> Iterator[tuple[Ending, CheckResult]]:
    """Without a directory the tables are solved afresh, and not kept. Collective."""
    world.on_root(lambda: list(map(check_size, endings)))
    place = nullcontext(directory) if directory else scratch_folder(world)
    with place as path, world.on_all(lambda: Folder(path)) as folder:
        list(solve_all(world, endings, folder.path, settings, StopCondition(), Progress()))
        # The independent solver is serial, so each rank takes an ending.
        for start in range(0, len(endings), world.size):
            batch = endings[start : start + world.size]
            mine = batch[world.rank : world.rank + 1]
            found = world.on_all(lambda: [crosscheck(folder.table(e)) for e in mine])  # noqa: B023
            for ending, (comparison,) in zip(batch, world.allgather(found), strict=False):
                yield ending, CheckResult("independent solver", *outcome(comparison, "positions"))
