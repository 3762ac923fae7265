"""`hyperboard maximals`."""

from argparse import ArgumentParser, Namespace

from hyperboard.analysis.mining.maximals import Maximal, maximals
from hyperboard.commands import sweeping
from hyperboard.commands.listing import Entry


def add_arguments(parser: ArgumentParser) -> None:
    sweeping.add_arguments(parser, "list no more than N for each winner and side to move")


def entry_of(maximal: Maximal) -> Entry:
    entry = sweeping.value_entry(maximal.position, maximal.value)
    return entry._replace(fields={**entry.fields, "peers": maximal.peers})


def run(options: Namespace) -> int:
    with sweeping.opened(options) as (sweep, _):
        sweeping.show(options, sweep, "maximal position", maximals(sweep, options.limit), entry_of)
    return 0
