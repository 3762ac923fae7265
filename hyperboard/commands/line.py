"""`hyperboard line`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.probing.line import LEGEND, MARKS, LineMove, best_line, phases
from hyperboard.analysis.probing.notation import Notation, paragraph, score
from hyperboard.analysis.probing.pgn import pgn_game, remark
from hyperboard.analysis.probing.sources import TABLES
from hyperboard.analysis.probing.wording import verdict
from hyperboard.commands import listing, positions
from hyperboard.commands import options as shared
from hyperboard.game.fen import Fen
from hyperboard.game.material import Material
from hyperboard.game.men import has_both_sides
from hyperboard.game.values import Value

_WIDTH = 80
_NAGS = {"!": " $1", "[]": " $7"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fen", nargs="+", metavar="FEN")
    shared.add_table_options(parser)
    listing.add_format(parser)
    positions.add_syzygy(parser)


def _text(fen: Fen, value: Value, line: list[LineMove]) -> str:
    """Each ending on the way has a paragraph."""
    parts = [f"{positions.heading(fen.position)}\n{verdict(fen.position, value)}"]
    for material, plies in phases(line):
        sans, source = [ply.san + ply.mark for ply in plies], plies[0].source
        title = f"{material}" + f", by {source.title()}'s DTZ" * (source != TABLES)
        parts.append(f"{title}\n{paragraph(plies[0].before, sans, _WIDTH)}")
    return "\n\n".join(parts + [LEGEND] * bool(line))


def _fields(ply: LineMove) -> dict[str, Any]:
    fields = {"fen": str(ply.before), "plies": ply.value.plies, "source": ply.source}
    marks = {name: getattr(ply, name) for name in MARKS}
    return fields | {"san": ply.san, "uci": ply.move.uci(), "converts": ply.move.converts} | marks


def _json(fen: Fen, value: Value, line: list[LineMove], source: str) -> str:
    fields = {"fen": str(fen), "metric": value.metric, "result": value.result, "plies": value.plies}
    more = {"source": source, **positions.fairy_keys(fen.position)}
    return json.dumps({**fields, **more, "moves": list(map(_fields, line))})


def _movetext(line: list[LineMove]) -> Iterator[str]:
    is_first = True
    for ply in line:
        yield Notation().turn(ply.before, ply.move, is_first) + _NAGS.get(ply.mark, "")
        comments = ["only best"] * (ply.mark == MARKS["only_best"])
        if ply.move.converts and has_both_sides(men := ply.move.after.men):
            comments.append(str(Material.of(men)))
        yield from map(remark, comments)
        is_first = bool(comments)


def _pgn(fen: Fen, value: Value, line: list[LineMove]) -> str:
    event, result = Material.of(fen.position.men), score(fen.position.side, value.result)
    tags = {"Event": f"Best play in {event}", "Result": result}
    return pgn_game(tags, fen, verdict(fen.position, value), _movetext(line))


def run(options: Namespace) -> int:
    with positions.oracle_of(options) as oracle:
        fen = positions.fen_reader(options, oracle.folder)(" ".join(options.fen))
        shared.note_unused_pieces(options)
        form = listing.format_of(options)
        value, line = oracle.value(fen.position, fen.clock), list(best_line(oracle, fen))
        source = oracle.source(fen.position, value)
    if form == "json":
        print(_json(fen, value, line, source))
    elif form == "epd":
        steps = [(p.before.position, p.value, p.mark, [p.move]) for p in line]
        entries = (
            Entry(position, {}, f"{verdict(position, value)} {mark}", moves)
            for position, value, mark, moves in steps or [(fen.position, value, "", [])]
        )
        listing.print_list(options, entries, "")
    else:
        print({"text": _text, "pgn": _pgn}[form](fen, value, line))
    return 0
