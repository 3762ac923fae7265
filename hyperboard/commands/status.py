"""`hyperboard status`."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from hyperboard.commands import selection
from hyperboard.commands.output import columns, emit, names_of
from hyperboard.jobs.solving.status import begun, states_of
from hyperboard.storage.folder import Folder


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_campaign(parser)
    parser.epilog = "With no ending named, it shows those that the folder holds or has begun."


def run(options: Namespace) -> int:
    with Folder(options.dir) as folder:
        named = selection.campaign_of(options, folder)
        states = states_of(folder, named or selection.selected(options, begun(folder)))
    for ending, state, detail in states:
        emit(options, names_of(ending) | {"state": state, "detail": detail}, "")
    totals = ", ".join(f"{n} {state}" for state, n in Counter(s for _, s, _ in states).items())
    emit(options, None, columns([(ending.name, *rest) for ending, *rest in states], left=3))
    emit(options, None, f"{totals or 'No tables'} in {folder.path}")
    return 0
