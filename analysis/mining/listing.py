"""The entries of a list of positions, as text, JSON, EPD or PGN."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hyperboard.analysis.probing.notation import in_turns, sans_of, score
from hyperboard.analysis.probing.pgn import pgn_game
from hyperboard.analysis.probing.wording import depth
from hyperboard.game.fen import Fen
from hyperboard.game.men import SIDE_NAMES
from hyperboard.game.position import Move, Position
from hyperboard.game.values import Result, Value


class Entry(NamedTuple):
    position: Position
    fields: Mapping[str, Any]  # JSON keys beside `fen`
    text: str  # a few words for the other formats
    moves: Sequence[Move] = ()  # a line from the position
    result: Result | None = None  # for the side to move


def value_entry(
    position: Position, value: Value, moves: Sequence[Move] = (), **more_fields: int
) -> Entry:
    text = "a draw"
    if value.plies is not None:
        winner = SIDE_NAMES[position.side ^ (value.result == "loss")]
        text = f"{winner.title()} wins, {value.metric} {depth(value)}"
    fields = {"metric": value.metric, "result": value.result, "plies": value.plies}
    return Entry(position, fields | more_fields, text, moves, value.result)


def _text(entry: Entry, _: str) -> str:
    line = in_turns(Fen(entry.position), sans_of(entry.position, entry.moves))
    return "  ".join(filter(None, (entry.position.fen(), entry.text, " ".join(line))))


def _json(entry: Entry, _: str) -> str:
    line = {"moves": sans_of(entry.position, entry.moves)} if entry.moves else {}
    return json.dumps({"fen": entry.position.fen(), **line, **entry.fields})


def _epd(entry: Entry, _: str) -> str:
    sans, parts = sans_of(entry.position, entry.moves), [entry.position.fen()]
    if sans:
        parts.append(f"sm {sans[0]};")
    if len(sans) > 1:
        parts.append(f"pv {' '.join(sans)};")
    if entry.text:
        remark = " ".join(entry.text.replace("\\", "/").replace('"', "'").split())
        parts.append(f'c0 "{remark}";')
    return " ".join(parts)


def _pgn(entry: Entry, title: str) -> str:
    start, tags = Fen(entry.position), {"Result": score(entry.position.side, entry.result)}
    turns = in_turns(start, sans_of(entry.position, entry.moves))
    return pgn_game(tags | {"Event": title}, start, entry.text, turns)


# By format. Each also takes the list's title, which is PGN's event.
WRITERS = {"text": _text, "json": _json, "epd": _epd, "pgn": _pgn}
