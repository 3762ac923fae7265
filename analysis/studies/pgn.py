"""Reading a collection of games so that a broken one is named, and takes no other with it.

python-chess parses each game. It would end one at any blank line, let an open comment swallow the
rest of the file, and pass over what it cannot read. So the file is first cut into games here.
"""

import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from hyperboard.game.python_chess import python_chess
from hyperboard.runtime.errors import quoted
from hyperboard.runtime.text import Line, plain, read_lines

MOST_GAME_CHARACTERS = 1_000_000
MOST_TAG_LINES = 10

# The tags that a game has only once. No other is used.
_KNOWN = "Event|Site|Date|Round|White|Black|Result|SetUp|FEN|Variant|Stipulation"
_NAMES = {name.lower(): name for name in _KNOWN.split("|")}
_TAG = re.compile(
    r'\s*\[(?!%|[0-9]+\.)([^"\[\]{]{0,80})"((?:\\.|.)*?)(?:"\s*+\]|"?\]?$)'
    rf"|\s*\[\s*((?i:{_KNOWN}))\s+'?([^\"\]]*?)'?\]"  # without its quotes
)
_TAG_START = re.compile(r'\[\w+ "')
_TAG_END = re.compile(r'"\s*+\]|^\]')
_RESULT = r"(?:1-0|0-1|1/2-1/2|\*)"
_JOINED = re.compile(rf'({_RESULT})\s*(?=\[Event ")')  # files joined without a line end between
_ENDED = re.compile(rf"(?:^|[\s)}}]){_RESULT}$")
_COMMENT = re.compile(r"\{[^}]*\}|(\{)[^}]*|;.*")  # the group keeps the brace of an open one
_FIRST_MOVE = re.compile(r"\b1 ?\. ?N?[a-h][34]")
_NUMBERED_MOVE = re.compile(r"[0-9] ?\.{1,3} ?[^\W\d]{0,3}[1-8]?[-x:]?[a-h][1-8]")
_MOVE_AFTER_LETTER = r"(?=[a-h]?[1-8]?[-x:]?[a-h][1-8])"
_KNIGHT = re.compile(  # as composers write it
    rf"(?<![A-Za-z])S{_MOVE_AFTER_LETTER}|(?<==)S|(?<=[a-h][18])[Ss](?![a-z])"
)
_MISREAD = {  # what python-chess would take for something else, or pass over
    "unknown man in": rf"(?<![A-Za-z])(?![KQRBNPx])[^\W\d_a-h]{_MOVE_AFTER_LETTER}\S+",
    "cannot read the move": r"(?<![^\W\d])(?![^\W\d]{0,3}[1-8]?[-x]?[a-h][1-8]|Z0)"
    r"[^\W\d]{1,3}[0-9]\b|(?<![^\W\d])[KQRN]x?[a-h]\b(?![-x])",
    "a malformed tag ends in": r'\S{0,20}" ?\]',
    "a variation has no move before": r"\( ?\(\S*",
}
_FIGURINES = str.maketrans(
    "\u2654\u2655\u2656\u2657\u2658\u265a\u265b\u265c\u265d\u265e:\u00d7", "KQRBN" * 2 + "xx"
)


class GameRecord(NamedTuple):
    line_number: int
    game: Any  # a `chess.pgn.Game`, with the moves up to any error
    errors: list[str]


@dataclass
class _GameText:
    line_number: int
    tags: dict[str, str] = field(default_factory=dict)  # by name, or by "" for all unknown ones
    moves: list[str] = field(default_factory=list)  # lines, up to any error
    errors: list[str] = field(default_factory=list)
    characters: int = 0
    in_comment: bool = False
    has_moves: bool = False  # and not only words
    has_result: bool = False  # at the end of the last line

    def add_moves(self, text: str) -> None:
        if not self.errors:
            self.moves.append(text)
        bare = _COMMENT.sub(r"\1", "{" * self.in_comment + text)
        self.in_comment = "{" in bare
        self.has_result = not self.in_comment and bool(_ENDED.search(text))
        self.has_moves |= self.has_result or self.in_comment or bool(re.search("[a-h][1-8]", bare))

    def ends_before(self, tag_name: str) -> bool:
        """Words between two tags do not part them."""
        return self.has_moves or not self.tags or bool(tag_name and tag_name in self.tags)


def _lines(path: str) -> Iterator[Line]:
    """Yield the lines, of which a tag that is broken over several makes one."""
    held: list[Line] = []
    for number, whole, fault in read_lines(path, MOST_GAME_CHARACTERS):
        for text in _JOINED.sub(r"\1\n", plain(whole).replace("\u2044", "/")).split("\n"):
            line = Line(number, text.strip(), fault)
            if held and not fault and not text.startswith("[") and len(held) < MOST_TAG_LINES:
                held.append(line)
                if _TAG_END.search(text):
                    yield held[0]._replace(text=" ".join(part.text for part in held))
                    held = []
                continue
            yield from held
            held = [line] if re.fullmatch(r"\[(?!%)[^\]]*", line.text) else []
            if not held:
                yield line
    yield from held


def _game_texts(path: str) -> Iterator[_GameText]:
    game, after_blank = None, False
    for number, text, fault in _lines(path):
        in_comment = game is not None and game.in_comment
        if not fault and (not text or (not in_comment and text.startswith(("%", ";", "#", "//")))):
            after_blank = True
            continue
        tags, end = list[tuple[str, str]](), 0
        if not in_comment or after_blank or text.startswith("[Event "):
            while tag := _TAG.match(text, end):
                name, end = _NAMES.get((tag[1] or tag[3] or "").strip().lower(), ""), tag.end()
                tags.append((name, tag[2] or tag[4] or ""))
                is_open = not tag[0].endswith("]")
                if _TAG_START.search(tags[-1][1]) or (
                    is_open and _NUMBERED_MOVE.search(tags[-1][1])
                ):
                    fault = fault or "a tag is not closed"
        if game and ((after_blank and game.has_result) or (tags and game.ends_before(tags[0][0]))):
            yield game
            game = None
        game, after_blank = game or _GameText(number), False
        game.tags.update(tags)
        game.characters += len(text) + 1
        if not game.errors and fault:
            game.errors.append(f"line {number}: {fault}")
        elif not game.errors and game.characters > MOST_GAME_CHARACTERS:
            game.errors.append(f"a game has at most {MOST_GAME_CHARACTERS:,} characters")
        if moves := text[end:].strip():
            game.add_moves(moves)
    if game:
        yield game


@cache
def _builder(pgn: Any) -> Any:
    class Builder(pgn.GameBuilder):  # type: ignore[misc]
        def visit_move(self, board: Any, move: Any) -> None:
            super().visit_move(board, move)
            board.clear_stack()  # or each variation would copy all the moves before it

    logging.getLogger("chess.pgn").disabled = True  # its errors are in the records
    return Builder


def _readable_moves(text: _GameText) -> str:
    """Return the moves up to the first that would be misread, and add that to the errors."""
    moves, brace, _ = _COMMENT.sub(r" \1", "\n".join(text.moves)).partition("{")
    if brace:
        text.errors.append("a comment is not closed")
    moves = _KNIGHT.sub("N", " ".join(moves.translate(_FIGURINES).split()))
    if not text.tags:
        if not (first_move := _FIRST_MOVE.search(moves)):
            text.errors += ["moves without a position"] * bool(_NUMBERED_MOVE.search(moves))
            text.errors += ["a malformed tag"] * bool(_TAG_END.search(moves))
            return ""
        moves = moves[first_move.start() :]
    for cause, pattern in _MISREAD.items():
        if found := re.search(pattern, moves):
            moves = moves[: found.start()]
            text.errors.append(f"{cause} {quoted(found[0])}")
    return moves


def read_games(path: str) -> Iterator[GameRecord]:
    """Yield a file's games. Words that have neither tags nor moves are passed over."""
    pgn = python_chess("reading PGN", "pgn").pgn
    for text in _game_texts(path):
        moves, tags, errors = _readable_moves(text), text.tags, text.errors
        if not (tags or moves or errors):
            continue
        if tags.get("SetUp") == "1" and "FEN" not in tags:
            errors.append("the FEN tag is missing or malformed")
        header = "".join(f'[{name} "{value}"]\n' for name, value in tags.items() if name)
        try:  # the empty comment keeps moves that start with [ or % from being passed over
            game = pgn.read_game(io.StringIO(f"{header}\n{{}} {moves}\n"), Visitor=_builder(pgn))
        except ValueError as error:  # such as a NAG of thousands of digits
            game, errors = pgn.Game(), [*errors, str(error)]
        yield GameRecord(text.line_number, game, errors + [str(error) for error in game.errors])
