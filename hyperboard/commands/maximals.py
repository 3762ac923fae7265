"""`hyperboard maximals`."""

from argparse import ArgumentParser, Namespace

from hyperboard.analysis.mining.listing import Entry, value_entry
from hyperboard.analysis.mining.maximals import Maximal, maximals
from hyperboard.commands import whole_table


def add_arguments(parser: ArgumentParser) -> None:
    whole_table.add_list(parser, "list no more than N for each winner and side to move")


def _entry(maximal: Maximal) -> Entry:
    return value_entry(maximal.position, maximal.value, peers=maximal.peers)


def run(options: Namespace) -> int:
    with whole_table.opened(options) as sweep:
        whole_table.show(options, sweep, "maximal position", maximals(sweep, options.limit), _entry)
    return 0
