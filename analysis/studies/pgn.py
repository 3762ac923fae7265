"""Reading a collection of games so that a broken one does not take the next ones with it.

python-chess parses each game. It would end one at any blank line, and let an open comment swallow
the rest of the file, so the file is first cut into games here.
"""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hyperboard.game.python_chess import python_chess
from hyperboard.runtime.errors import InputError, quoted
from hyperboard.runtime.text import plain, read_lines

MOST_GAME_CHARACTERS = 1_000_000

_TAG = re.compile(r'\[\s*(\w+)\s*"')
_RESULT = r"(?:1-0|0-1|1/2-1/2|\*)"
_JOINED = re.compile(rf'({_RESULT})\s*(?=\[Event ")')  # files joined without a line end between
_ENDED = re.compile(rf"(?:^|[\s)}}]){_RESULT}$")
_COMMENT = re.compile(r"\{[^}]*\}|(\{)[^}]*|;.*")  # the group keeps the brace of an open one
_FIRST_MOVE = re.compile(r"\b1 ?\. ?N?[a-h][34]")
_MOVE_AFTER_LETTER = r"(?=[a-h]?[1-8]?[-x:]?[a-h][1-8])"
_KNIGHT = re.compile(r"(?<![A-Za-z])S" + _MOVE_AFTER_LETTER + r"|(?<==)S")  # as composers write it
_OTHER_MAN = re.compile(r"(?<![A-Za-z])(?![KQRBNPx])[^\W\d_a-h]" + _MOVE_AFTER_LETTER + r"\S+")
_FIGURINES = str.maketrans(
    "\u2654\u2655\u2656\u2657\u2658\u265a\u265b\u265c\u265d\u265e", "KQRBN" * 2
)


class Record(NamedTuple):
    line_number: int
    game: Any  # a `chess.pgn.Game`, with the moves up to any error
    errors: list[str]


def _lines(path: str) -> Iterator[tuple[int, str]]:
    for number, line, fault in read_lines(path, MOST_GAME_CHARACTERS):
        if fault:
            raise InputError(f"{path}, line {number}: {fault}")
        for part in _JOINED.sub(r"\1\n", plain(line).replace("\u2044", "/")).strip().split("\n"):
            yield number, part


def _games(path: str) -> Iterator[tuple[int, dict[str, str], str]]:
    """Yield each game's first line number, its lines of tags by name, and its moves."""
    first, tags, moves = 0, dict[str, str](), list[str]()
    size, in_comment, after_blank = 0, False, False
    for number, line in _lines(path):
        if not line or (not in_comment and line.startswith(("%", ";", "#", "//"))):
            after_blank = True
            continue
        tag = None if in_comment and not after_blank and "[Event " not in line else _TAG.match(line)
        ended = after_blank and not in_comment and moves and _ENDED.search(moves[-1])
        if ended or (tag and (moves or tag[1] in tags)):
            yield first, tags, "\n".join(moves)
            first, tags, moves, size, in_comment = 0, {}, [], 0, False
        first, size, after_blank = first or number, size + len(line) + 1, False
        if size > MOST_GAME_CHARACTERS:
            raise InputError(f"{path}, line {first}: a game of over {size - 1:,} characters")
        if tag:
            end = line.rfind('"]') + 2 if '"]' in line else len(line)  # moves may follow
            tags[tag[1]], line = line[:end], line[end:].strip()
        if line:
            moves.append(line)
            in_comment = "{" in _COMMENT.sub(r"\1", "{" * in_comment + line)
    if first:
        yield first, tags, "\n".join(moves)


def read_games(path: str) -> Iterator[Record]:
    """Yield a file's games. Words that have neither tags nor moves are passed over."""
    chess = python_chess("reading PGN", "pgn")
    logging.getLogger("chess.pgn").disabled = True  # its errors are in the records
    for line_number, tags, text in _games(path):
        moves, errors = _COMMENT.sub(r" \1", text), []
        if "{" in moves:
            moves, errors = moves.partition("{")[0], ["a comment is not closed"]
        moves = _KNIGHT.sub("N", " ".join(moves.translate(_FIGURINES).split()))
        moves = moves.replace(":", "x").replace("\u00d7", "x")
        if not tags:
            if not (first_move := _FIRST_MOVE.search(moves)):
                continue
            moves = moves[first_move.start() :]
        if other := _OTHER_MAN.search(moves):  # python-chess would read it as a pawn's move
            moves = moves[: other.start()]
            errors.append(f"unknown man in {quoted(other[0])}")
        header = "\n".join(tags.values())
        try:
            game = chess.pgn.read_game(io.StringIO(f"{header}\n\n{moves or '*'}\n"))
        except ValueError as error:  # such as a NAG of thousands of digits
            game, errors = chess.pgn.Game(), [str(error)]
        if "FEN" in tags and "FEN" not in game.headers:
            errors.append("the FEN tag is malformed")
        yield Record(line_number, game, errors + [str(error) for error in game.errors])
