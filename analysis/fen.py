"""Reading FENs as people paste them, alone or from a file."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from hyperboard.analysis.position import Position
from hyperboard.layouts.board import Board
from hyperboard.layouts.errors import InputError, quoted
from hyperboard.layouts.material import Material
from hyperboard.layouts.men import SIDE_NAMES
from hyperboard.runtime.text import MOST_LINE_CHARACTERS, lines_of, plain

# A placement may stand among other things: a list number, a PGN tag, a spreadsheet's columns.
_PLACEMENT = r"(?<![A-Za-z0-9/])([A-Za-z0-9]+(?:/[A-Za-z0-9]+){2,})"
_WITH_SIDE = re.compile(_PLACEMENT + r"/?[\s_,;\"]+([wbWB])(?![^\s_,;\"'`)\]#|])")
_FIELDS = re.compile(
    r"[\s_,;\"]+(-|[A-Ha-hKQkq]{1,4})(?![^\s_,;\"'`)\]#|-])(?:[ \t_]+([^\s_,;\"'`)\]#|]+))?"
)
_TOKEN = re.compile(r"[0-9]+|.")
_COMMENT = re.compile(r"\s(?:#|//)")

_board = lru_cache(Board)
_material = lru_cache(4096)(Material.of)


@lru_cache(4096)
def _row(text: str) -> tuple[str, tuple[int, ...], int]:
    """Return a rank's men, their files, and its width."""
    men, files, width = "", [], 0
    for token in _TOKEN.findall(text):
        if token.isdigit():
            # Some editors write each empty square as a 1. No board is 111 squares wide.
            width += len(token) if set(token) == {"1"} else int(token[:9])
        else:
            men += token
            files.append(width)
            width += 1
    return men, tuple(files), width


def parse_fen(text: str) -> Position:
    """Return the legal position that a FEN or an EPD line describes. The FEN gives the board."""
    if len(text) > MOST_LINE_CHARACTERS:
        raise InputError(f"a FEN is at most {MOST_LINE_CHARACTERS:,} characters long")
    text = _COMMENT.split(plain(text), maxsplit=1)[0]
    found = _WITH_SIDE.search(text)
    if not found:
        if re.search(_PLACEMENT, text):
            raise InputError("the side to move, w or b, must follow the ranks")
        raise InputError("not a FEN, which looks like '8/8/8/4k3/8/8/8/KQ6 w'")
    if _WITH_SIDE.search(text, found.end()):
        raise InputError("there are two FENs: put each on a line of its own")
    _check_rights(text[found.end() :])
    rows = [_row(row) for row in reversed(found[1].split("/"))]
    files = rows[0][2]
    men, squares = "", []
    for rank, (letters, places, width) in enumerate(rows):
        if width != files:
            raise InputError(f"rank {rank + 1} has {width} squares, and rank 1 has {files}")
        if letters:
            men += letters
            squares += [rank * files + file for file in places]
    position = Position(_board(files, len(rows)), men, tuple(squares), int(found[2] in "bB"))
    _material(men)
    if position.is_attacked(1 - position.side):
        waiting, moving = (SIDE_NAMES[s].title() for s in (1 - position.side, position.side))
        raise InputError(f"illegal position: {waiting} is in check with {moving} to move")
    return position


def _check_rights(rest: str) -> None:
    fields = _FIELDS.match(rest)
    if not fields:
        return
    if fields[1] != "-" and (rest[0] in " _" or re.fullmatch("K?Q?k?q?", fields[1])):
        raise InputError(f"tables hold no positions with castling rights ({fields[1]}): write -")
    # No pawn can use an en passant square, so one that is well formed means nothing.
    if fields[2] and not re.fullmatch(r"-|[a-p]?[0-9]{1,2}|[a-z]{2}[a-z0-9]*", fields[2]):
        raise InputError(f"{quoted(fields[2])} is not an en passant square")


def fen_lines(path: str, skipped: Callable[[str], None]) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that should hold a FEN. Lines of words above them are a header."""
    header: list[tuple[int, str]] | None = []
    for number, line in lines_of(path):
        if header is not None and not re.search(r"[Kk][A-Za-z0-9]*/|/[A-Za-z0-9]*[Kk]|8/8", line):
            header.append((number, line))
            continue
        for at, title in header or ():
            skipped(f"line {at}, {quoted(title)}, is taken as a header")
        header = None
        yield number, line
    yield from header or ()  # with no FEN below, they were meant to be FENs themselves
