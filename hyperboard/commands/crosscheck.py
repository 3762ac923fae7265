"""`hyperboard crosscheck`."""

from argparse import ArgumentParser, Namespace

from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.verify import report
from hyperboard.jobs.solving.crosscheck import crosscheck_all
from hyperboard.jobs.solving.settings import Settings
from hyperboard.runtime.world import current_world


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_campaign(parser)
    shared.add_solver(parser)
    parser.epilog = "Without --dir the tables are solved afresh, and not kept."


def run(options: Namespace) -> int:
    world = current_world()
    endings = world.on_root(lambda: selection.required_campaign_of(options))
    settings, failed = Settings(options.backend, options.layout), False
    for ending, result in crosscheck_all(world, endings, options.dir, settings):
        failed |= not result.ok
        report(options, ending, [result])
    return int(failed)
