"""`hyperboard maximals`."""

from argparse import ArgumentParser, Namespace

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.mining.maximals import Maximal, maximals
from hyperboard.commands import whole_table


def add_arguments(parser: ArgumentParser) -> None:
    whole_table.add_arguments(parser, "list no more than N for each winner and side to move")


def entry_of(maximal: Maximal) -> Entry:
    entry = whole_table.value_entry(maximal.position, maximal.value)
    return entry._replace(fields={**entry.fields, "peers": maximal.peers})


def run(options: Namespace) -> int:
    with whole_table.opened(options) as (sweep, _):
        whole_table.show(
            options, sweep, "maximal position", maximals(sweep, options.limit), entry_of
        )
    return 0
