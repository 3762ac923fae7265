"""Printing: results on standard output, as JSON or for people, and notes on standard error."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from hyperboard.analysis.probing.wording import depth, game_in_words
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.metrics import METRICS
from hyperboard.game.values import Value
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.world import launched_rank, started_world


def emit(options: Namespace, fields: Mapping[str, Any] | None, text: str) -> None:
    """Print a result on rank 0. Without fields it is only for people, without text only JSON."""
    line = fields and json.dumps(fields, default=str) if options.json else text
    if line and not ((world := started_world()) and world.rank):
        print(line, flush=True)


def names_of(ending: Ending) -> dict[str, str]:
    names = {"material": str(ending.material), "metric": ending.metric.name, "name": ending.name}
    return names | {"board": str(ending.board)}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """A note that all ranks may come to."""
    if launched_rank() == 0:
        note(text)


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Align a table: the first columns to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def summary(stats: Mapping[str, Any]) -> str:
    """Describe a table to a chess player, given what `Tablebase.stats` returns."""
    metric = METRICS[stats["metric"]]
    rows = [["", "wins", "", "draws", "", "loses", ""]]
    longest = []
    for side in SIDES:
        name, counts = SIDE_NAMES[side].title(), stats[SIDE_NAMES[side]]
        results = [counts[result] for result in ("win", "draw", "loss")]
        shares = [(f"{count:,}", f"{count / max(1, sum(results)):.1%}") for count in results]
        rows.append([f"{name} to move", *(cell for pair in shares for cell in pair)])
        if counts["longest_win"]:
            value = Value("win", max(map(int, counts["win_plies"])), metric.name)
            longest.append(f"{name}'s longest win: {depth(value)}, from {counts['longest_win']}")
    title = f"{stats['material']} {game_in_words(stats)}"
    return "\n".join([title, columns(rows), *(longest or ["Neither side can win."])])
