"""`hyperboard stats`."""

from argparse import ArgumentParser, Namespace

from hyperboard.analysis.tablebase import Tablebase
from hyperboard.checksums.census import COUNTS
from hyperboard.commands import options as shared
from hyperboard.commands.output import columns, emit, summary
from hyperboard.layouts.errors import InputError
from hyperboard.layouts.men import SIDE_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_materials(parser, "such as KQvKR")
    shared.add_table_options(parser)
    parser.add_argument(
        "--count", choices=COUNTS, default=COUNTS[0], help="labelled tells like men apart"
    )
    parser.add_argument("--plies", action="store_true", help="also list the positions by depth")


def run(options: Namespace) -> int:
    materials, board = shared.materials_of(options), str(shared.game_of(options).board)
    if not materials:
        raise InputError("name an ending, such as KQvKR")
    with Tablebase(options.dir, metric=options.metric and options.metric.name) as tablebase:
        for material in materials:
            stats = tablebase.stats(str(material), board=board, count=options.count)
            lines = [summary(stats), f"Digest: {stats['digest']}"]
            if options.plies:
                kinds = {
                    f"{side.title()} {verb}": stats[side][f"{result}_plies"]
                    for side in SIDE_NAMES
                    for verb, result in (("wins", "win"), ("loses", "loss"))
                }
                rows = [
                    [plies, *(f"{counts.get(plies, 0):,}" for counts in kinds.values())]
                    for plies in sorted({p for counts in kinds.values() for p in counts}, key=int)
                ]
                lines += ["", columns([["plies", *kinds], *rows], left=0)]
            emit(options, stats, "\n".join(lines))
    return 0
