"""The report's HTML. Whatever comes from a file is escaped here."""

import heapq
import itertools
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

from hyperboard.analysis.mining.maximals import Maximal, maximals
from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.analysis.mining.zugzwangs import Zugzwang, zugzwangs
from hyperboard.analysis.probing.line import LEGEND, LineMove, best_line, phases
from hyperboard.analysis.probing.notation import in_turns
from hyperboard.analysis.probing.oracle import OPPOSITE
from hyperboard.analysis.probing.tablebase import stats_of
from hyperboard.analysis.probing.wording import depth, game_in_words, verdict
from hyperboard.analysis.web import pictures
from hyperboard.game.fen import Fen
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.position import Move, Position
from hyperboard.game.values import RESULTS, Result, Value
from hyperboard.runtime.units import counted

MAXIMALS_SHOWN = 2  # for each winner and side to move
ZUGZWANGS_SHOWN = 12


def _section(title: str, *parts: str) -> str:
    return f"<section><h2>{escape(title)}</h2>\n" + "\n".join(parts) + "</section>"


def _remark(text: str) -> str:
    return f'<p class="remark">{escape(text)}</p>'


def _wins_by_moves(stats: Mapping[str, Any], winner: int) -> dict[str, Counter[int]]:
    """Count a colour's wins at each depth, with White and with Black to move."""
    series: dict[str, Counter[int]] = {}
    for side, name in enumerate(SIDE_NAMES):
        result: Result = "win" if side == winner else "loss"
        series[f"{name.title()} to move"] = counts = Counter[int]()
        for plies, count in stats[name][f"{result}_plies"].items():
            counts[Value(result, int(plies), stats["metric"]).moves or 0] += int(count)
    return series


def _headline(stats: Mapping[str, Any], zugzwang_count: int) -> str:
    figures = []
    for winner in SIDES:
        moves = max(itertools.chain(*_wins_by_moves(stats, winner).values()), default=0)
        words = f"{SIDE_NAMES[winner].title()}'s longest win"
        figures.append((counted(moves, "move") if moves else "none", words))
    total = sum(stats[name][result] for name in SIDE_NAMES for result in RESULTS)
    figures += [(f"{total:,}", "Distinct positions"), (f"{zugzwang_count:,}", "Mutual zugzwangs")]
    cards = (f"<div><dt>{escape(words)}</dt><dd>{figure}</dd></div>" for figure, words in figures)
    return f'<dl class="figures">{"".join(cards)}</dl>'


def _results(stats: Mapping[str, Any]) -> str:
    rows = []
    for side in SIDES:
        counts = [int(stats[SIDE_NAMES[side]][result]) for result in RESULTS][:: -1 if side else 1]
        total = max(1, sum(counts))
        bars = "".join(
            f'<span class="{kind}" style="flex-grow:{count / total:.5f}"></span>'
            for kind, count in zip(("white", "draw", "black"), counts, strict=True)
        )
        cells = "".join(f"<td>{n / total:.1%}<small>{n:,}</small></td>" for n in counts)
        name = f"<th>{SIDE_NAMES[side].title()} to move</th>"
        rows.append(f'<tr>{name}{cells}<td class="bar"><div>{bars}</div></td></tr>')
    head = "<td></td><th>White wins</th><th>Draw</th><th>Black wins</th><td class=bar></td>"
    return _section("Results", f"<table><tr>{head}</tr>{''.join(rows)}</table>")


def _depths(stats: Mapping[str, Any], goal: str) -> str:
    parts = []
    for winner in SIDES:
        series = _wins_by_moves(stats, winner)
        if any(series.values()):
            keys = "".join(
                f'<span class="key series-{n}">{name}</span>' for n, name in enumerate(series)
            )
            parts.append(f"<h3>{SIDE_NAMES[winner].title()}'s wins{keys}</h3>")
            parts.append(pictures.histogram(series, f"moves to {goal}"))
    note = _remark("Positions at each depth, on a logarithmic scale.")
    return _section("Depths", note, *parts) if parts else ""


def _step(position: Position, words: str, move: Move | None = None) -> str:
    """Return the attribute from which the script draws a position."""
    board, placed = position.board, zip(position.men, position.squares, strict=True)
    step = {
        "men": [[letter, *pictures.corner_of(board, square)] for letter, square in placed],
        "lit": [pictures.corner_of(board, s) for s in (move.origin, move.target)] if move else [],
        "fen": position.fen(),
        "words": words,
    }
    return f'data-step="{escape(json.dumps(step, separators=(",", ":")))}"'


def _line(line: list[LineMove]) -> str:
    if not line:
        return ""
    start, last = line[0].before.position, line[-1].value
    values = iter([*(ply.value for ply in line[1:]), Value(OPPOSITE[last.result], 0, last.metric)])
    words = verdict(start, line[0].value)
    buttons = [f"<button {_step(start, words)}>Start</button>"]
    for material, plies in phases(line):
        buttons.append(f"<h4>{material}</h4>")
        turns = in_turns(plies[0].before, [ply.san + ply.mark for ply in plies])
        for ply, turn in zip(plies, turns, strict=True):
            step = _step(ply.move.after, verdict(ply.move.after, next(values)), ply.move)
            buttons.append(f"<button {step}>{escape(turn)}</button>")
    controls = "".join(
        f'<button id="{name.lower()}">{name}</button>'
        for name in ("First", "Back", "Play", "Next", "Last")
    )
    return _section(
        "The longest win",
        f'<div id="line"><div>{pictures.diagram(start)}<nav>{controls}</nav></div>',
        f'<div><p id="words" aria-live="polite">{escape(words)}</p>',
        f'<code id="fen">{start.fen()}</code><div id="moves">',
        *buttons,
        f"</div>{_remark(f'{LEGEND}. The arrow keys step through the moves.')}</div></div>",
    )


def _gallery(title: str, remark: str, captioned: Iterable[tuple[Position, str]]) -> str:
    figures = "".join(
        f"<figure>{pictures.diagram(position)}<figcaption>{escape(caption)}"
        f"<code>{position.fen()}</code></figcaption></figure>\n"
        for position, caption in captioned
    )
    return _section(title, _remark(remark), f'<div class="gallery">{figures}</div>')


def _maximals(deepest: list[Maximal]) -> str:
    captioned = []
    for position, value, peers in deepest:
        mover = SIDE_NAMES[position.side].title()
        verb = "wins" if value.result == "win" else "loses"
        others = "The only such position" if peers == 1 else f"One of {peers:,}"
        captioned.append((position, f"{mover} to move {verb} in {depth(value)}. {others}."))
    remark = "The longest wins of each colour, with each side to move."
    return _gallery("Maximal positions", remark, captioned) if deepest else ""


def _zugzwangs(deepest: list[Zugzwang], total: int) -> str:
    def caption(zugzwang: Zugzwang) -> str:
        return "\n".join(
            f"{name.title()} to move "
            + ("draws." if value.moves is None else f"loses in {counted(value.moves, 'move')}.")
            for name, value in zip(SIDE_NAMES, zugzwang.values, strict=True)
        )

    remark = "Each side's result is worse when it has the move. " + (
        f"These are the {len(deepest):,} deepest of {total:,}."
        if len(deepest) < total
        else f"This ending has {f'{total:,}' if total else 'none'}."
    )
    return _gallery("Mutual zugzwangs", remark, ((one.position, caption(one)) for one in deepest))


def _footer(provenance: Mapping[str, Any], digest: str) -> str:
    made = (escape(str(provenance.get(key, "?"))) for key in ("program", "created"))
    return (
        f"<footer><p>Solved by {' on '.join(made)}. "
        f"Digest <code>{escape(digest)}</code>.</p>"
        "<p>Positions that are reflections of each other count once. The men are drawn by "
        "Colin M. L. Burnett (GFDL, BSD or GPL), and come from python-chess.</p></footer>"
    )


def page(sweep: Sweep) -> str:
    """Return the report on a table. Collective."""
    ending, material, stats = sweep.ending, sweep.material, stats_of(sweep.table, sweep.material)
    deepest = list(maximals(sweep, MAXIMALS_SHOWN))
    longest = heapq.nlargest(1, deepest, lambda m: (m.value.moves, m.value.result == "win"))
    plies = (ply for start in longest for ply in best_line(sweep.oracle, Fen(start.position)))
    line = sweep.world.on_root(lambda: list(plies))
    numbers = itertools.count()
    found = (zugzwang for zugzwang, _ in zip(zugzwangs(sweep), numbers, strict=False))
    shown, total = heapq.nlargest(ZUGZWANGS_SHOWN, found, lambda one: one.plies), next(numbers)
    style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    allowed = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{allowed}'"
    parts = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{material} ({ending.metric.name})</title><style>\n{style}</style></head><body>",
        pictures.definitions(ending.board, sweep.men + "".join(ply.move.after.men for ply in line)),
        f"<header><h1>{material}</h1>{_remark(f'Solved {game_in_words(stats)}')}</header>",
        _headline(stats, total),
        _results(stats),
        _line(line),
        _depths(stats, ending.metric.goal_in(ending.game.rules)),
        _maximals(deepest),
        _zugzwangs(shown, total),
        _footer(sweep.table.header.provenance, stats["digest"]),
        f"<script>{script}</script>" * bool(line),
        "</body></html>\n",
    )
    return "\n".join(filter(None, parts))
