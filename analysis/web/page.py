"""The report's HTML. Whatever comes from a file is escaped here."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

from hyperboard.analysis.mining.maximals import Maximal
from hyperboard.analysis.mining.zugzwangs import Zugzwang
from hyperboard.analysis.probing.line import LEGEND, LineMove, phases
from hyperboard.analysis.probing.notation import in_turns
from hyperboard.analysis.probing.oracle import OPPOSITE
from hyperboard.analysis.probing.wording import depth, game_in_words, verdict
from hyperboard.analysis.web import pictures
from hyperboard.analysis.web.contents import Contents
from hyperboard.game.material import Material
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.position import Move, Position
from hyperboard.game.values import RESULTS, Result, Value
from hyperboard.runtime.units import counted


def _section(title: str, *parts: str) -> str:
    return f"<section><h2>{escape(title)}</h2>\n" + "\n".join(parts) + "</section>"


def _remark(text: str) -> str:
    return f'<p class="remark">{escape(text)}</p>'


def _by_moves(stats: Mapping[str, Any], side: int, result: Result) -> Counter[int]:
    counts: Counter[int] = Counter()
    for plies, count in stats[SIDE_NAMES[side]][f"{result}_plies"].items():
        counts[Value(result, int(plies), stats["metric"]).moves or 0] += int(count)
    return counts


def _headline(contents: Contents) -> str:
    stats, figures = contents.stats, []
    for side in SIDES:
        moves = max(
            [*_by_moves(stats, side, "win"), *_by_moves(stats, 1 - side, "loss")], default=0
        )
        words = f"{SIDE_NAMES[side].title()}'s longest win"
        figures.append((counted(moves, "move") if moves else "none", words))
    total = sum(stats[name][result] for name in SIDE_NAMES for result in RESULTS)
    figures += [
        (f"{total:,}", "Distinct positions"),
        (f"{contents.zugzwang_count:,}", "Mutual zugzwangs"),
    ]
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
    head = (
        "<tr><td></td><th>White wins</th><th>Draw</th><th>Black wins</th><td class=bar></td></tr>"
    )
    return _section("Results", f"<table>{head}{''.join(rows)}</table>")


def _depths(stats: Mapping[str, Any], goal: str) -> str:
    parts = []
    for winner in SIDES:
        series = {
            f"{SIDE_NAMES[side].title()} to move": _by_moves(
                stats, side, "win" if side == winner else "loss"
            )
            for side in SIDES
        }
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
    start, metric = line[0].before.position, line[0].value.metric
    values = iter(
        [*(ply.value for ply in line[1:]), Value(OPPOSITE[line[-1].value.result], 0, metric)]
    )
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


def _maximal(maximal: Maximal) -> tuple[Position, str]:
    position, value, peers = maximal
    verb, mover = "wins" if value.result == "win" else "loses", SIDE_NAMES[position.side].title()
    others = "The only such position" if peers == 1 else f"One of {peers:,}"
    return position, f"{mover} to move {verb} in {depth(value)}. {others}."


def _zugzwang(zugzwang: Zugzwang) -> tuple[Position, str]:
    return zugzwang.position, "\n".join(
        f"{name.title()} to move "
        + ("draws." if value.moves is None else f"loses in {counted(value.moves, 'move')}.")
        for name, value in zip(SIDE_NAMES, zugzwang.values, strict=True)
    )


def _zugzwangs(contents: Contents) -> str:
    count, shown = contents.zugzwang_count, len(contents.zugzwangs)
    remark = "Each side's result is worse when it has the move. " + (
        f"These are the {shown:,} deepest of {count:,}."
        if shown < count
        else f"This ending has {f'{count:,}' if count else 'none'}."
    )
    return _gallery("Mutual zugzwangs", remark, map(_zugzwang, contents.zugzwangs))


def _footer(contents: Contents) -> str:
    made = (escape(str(contents.header.provenance.get(key, "?"))) for key in ("program", "created"))
    return (
        f"<footer><p>Solved by {' on '.join(made)}. "
        f"Digest <code>{escape(contents.stats['digest'])}</code>.</p>"
        "<p>Positions that are reflections of each other count once. The men are drawn by "
        "Colin M. L. Burnett (GFDL, BSD or GPL), and come from python-chess.</p></footer>"
    )


def page(contents: Contents) -> str:
    stats, ending, material = contents.stats, contents.header.ending, contents.stats["material"]
    men = Material.parse(material).men + "".join(ply.move.after.men for ply in contents.line)
    style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    allowed = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{allowed}'"
    about = f"Solved {game_in_words(stats)}"
    remark = "The longest wins of each colour, with each side to move."
    maximals = _gallery("Maximal positions", remark, map(_maximal, contents.maximals))
    parts = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{material} ({ending.metric.name})</title><style>\n{style}</style></head><body>",
        pictures.definitions(ending.board, men),
        f"<header><h1>{material}</h1>{_remark(about)}</header>",
        _headline(contents),
        _results(stats),
        _line(contents.line),
        _depths(stats, ending.metric.goal_in(ending.game.rules)),
        maximals * bool(contents.maximals),
        _zugzwangs(contents),
        _footer(contents),
        f"<script>{script}</script>" * bool(contents.line),
        "</body></html>\n",
    )
    return "\n".join(filter(None, parts))
