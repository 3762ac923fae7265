"""`hyperboard crosscheck`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from hyperboard.analysis.verification.audit import Finding, outcome
from hyperboard.analysis.verification.independent import check_size, crosscheck
from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.verify import report
from hyperboard.jobs.solving.campaign import solve_all
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.scratch import scratch_folder
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition
from hyperboard.runtime.world import current_world
from hyperboard.storage.folder import Folder


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_campaign(parser)
    shared.add_table_options(parser)
    shared.add_layout(parser)
    shared.add_backend(parser)
    parser.epilog = "Without --dir the tables are solved afresh, and not kept."


def run(options: Namespace) -> int:
    world = current_world()
    endings = world.on_root(lambda: selection.required_campaign_of(options))
    world.on_root(lambda: list(map(check_size, endings)))
    settings = Settings(options.backend, options.layout)
    failed = False
    with nullcontext(Path(options.dir)) if options.dir else scratch_folder(world) as directory:
        list(solve_all(world, endings, directory, settings, StopCondition(), Progress()))
        with Folder(directory) as folder:
            # The independent solver is serial, so each rank takes an ending.
            for start in range(0, len(endings), world.size):
                batch = endings[start : start + world.size]
                mine = batch[world.rank : world.rank + 1]
                found = world.on_all(lambda: [crosscheck(folder.table(e)) for e in mine])  # noqa: B023
                for ending, (comparison,) in zip(batch, world.allgather(found), strict=False):
                    failed |= bool(comparison.different)
                    if world.rank == 0:
                        finding = Finding("independent solver", *outcome(comparison, "positions"))
                        report(options, ending, [finding])
    return int(failed)
