"""`hyperboard zugzwangs`."""

from argparse import ArgumentParser, Namespace
from itertools import islice

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.mining.zugzwangs import KINDS, Zugzwang, zugzwangs
from hyperboard.analysis.probing.wording import depth
from hyperboard.commands import whole_table
from hyperboard.game.men import SIDE_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    whole_table.add_list(parser)
    add = parser.add_argument
    add("--kind", choices=KINDS, help="one side draws if it moves, or whoever moves loses")
    add("--winner", choices=SIDE_NAMES, help="only those that this side wins if the other moves")


def _entry(zugzwang: Zugzwang) -> Entry:
    values, winner = dict(zip(SIDE_NAMES, zugzwang.values, strict=True)), zugzwang.winner
    fields = {
        "metric": zugzwang.values[0].metric,
        "kind": zugzwang.kind,
        "winner": None if winner is None else SIDE_NAMES[winner],
        "plies": zugzwang.plies,
    } | {name: {"result": v.result, "plies": v.plies} for name, v in values.items()}
    text = "; ".join(
        f"{name.title()} to move "
        + ("draws" if value.plies is None else f"loses, {value.metric} {depth(value)}")
        for name, value in values.items()
    )
    return Entry(zugzwang.position, fields, text, result="loss")


def run(options: Namespace) -> int:
    with whole_table.opened(options) as sweep:
        found = zugzwangs(sweep, options.kind, whole_table.side_named(options.winner))
        whole_table.show(options, sweep, "mutual zugzwang", islice(found, options.limit), _entry)
    return 0
