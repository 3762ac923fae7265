"""`hyperboard stats`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.analysis.mining.thompson import Deepest, rows_of
from hyperboard.analysis.probing.tablebase import stats_of
from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.output import columns, emit, summary
from hyperboard.game.gbr import gbr_of
from hyperboard.game.men import SIDE_NAMES
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.world import current_world
from hyperboard.storage.folder import Folder
from hyperboard.storage.statistics import COUNTS


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_materials(parser)
    add = parser.add_argument
    add("--count", choices=COUNTS, default=COUNTS[0], help="labelled tells like men apart")
    add("--plies", action="store_true", help="also list the positions by depth")
    add("--row", action="store_true", help="also White's longest wins and zugzwangs, as Thompson")
    add("--bishops", action="store_true", help="such a row for each choice of the bishops' colours")


def _by_depth(stats: Mapping[str, Any]) -> str:
    kinds = {
        f"{side.title()} {verb}": stats[side][f"{result}_plies"]
        for side in SIDE_NAMES
        for verb, result in (("wins", "win"), ("loses", "loss"))
    }
    rows = [
        [plies, *(f"{counts.get(plies, 0):,}" for counts in kinds.values())]
        for plies in sorted({p for counts in kinds.values() for p in counts}, key=int)
    ]
    return columns([["plies", *kinds], *rows], left=0)


def _rows(sweep: Sweep, by_bishops: bool) -> list[dict[str, Any]]:
    def deepest(found: Deepest) -> dict[str, Any]:
        value, fen = sweep.value(found.code), found.example and found.example.fen()
        return {"moves": value.moves, "plies": value.plies, "count": found.count, "fen": fen}

    return [
        {
            "gbr": gbr_of(sweep.material.white, sweep.material.black),
            "bishops": bishops or None,
            "white_to_move": deepest(white),
            "black_to_move": deepest(black),
            "zugzwangs": zugzwangs.seen,
            "deepest_zugzwang": deepest(zugzwangs),
        }
        for bishops, (white, black, zugzwangs) in rows_of(sweep, by_bishops).items()
    ]


def _rows_for_people(rows: list[dict[str, Any]]) -> str:
    def cells(deepest: Mapping[str, Any]) -> list[str]:
        return [str(deepest["moves"]) if deepest["count"] else "-", f"{deepest['count']:,}"]

    lines = [["GBR", "White to move", "positions", "Black to move", "positions", "zugzwangs"]]
    lines[0] += ["deepest", ""]
    lines += [
        [
            f"{row['gbr'] or '-'} {row['bishops'] or ''}".strip(),
            *cells(row["white_to_move"]),
            *cells(row["black_to_move"]),
            f"{row['zugzwangs']:,}",
            cells(row["deepest_zugzwang"])[0],
            row["deepest_zugzwang"]["fen"] or "",
        ]
        for row in rows
    ]
    title = "White's longest wins in moves, and the zugzwangs that White wins with Black to move"
    return f"{title}\n{columns(lines)}"


def run(options: Namespace) -> int:
    materials, world = selection.materials_of(options), current_world()
    if not materials:
        raise InputError("name an ending, such as KQvKR")
    with Folder(options.dir) as folder:
        for material in materials:
            sweep = Sweep(world, folder, shared.game_of(options), material, options.metric)
            stats = stats_of(sweep.table, material, options.count)
            parts = [f"{summary(stats)}\nDigest: {stats['digest']}"]
            if options.row or options.bishops:
                stats["rows"] = _rows(sweep, options.bishops)
                parts.append(_rows_for_people(stats["rows"]))
            if options.plies:
                parts.append(_by_depth(stats))
            emit(options, stats, "\n\n".join(parts))
    return 0
