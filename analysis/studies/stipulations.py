"""What a study asks for."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hyperboard.game.men import BLACK, SIDE_NAMES, WHITE
from hyperboard.game.values import Result

_SCORES: dict[str, tuple[int, Result]] = {
    "1-0": (WHITE, "win"),
    "0-1": (BLACK, "win"),
    "1/2-1/2": (WHITE, "draw"),
}
_COUNTS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DIRECT = re.compile(
    r"(?:(white|black) (?:to )?(?:play|move)s?[ ,;.]*(?:and )?)?(?:(white|black) )?(?:to )?"
    r"(?:(\+|wins?)|(=|draws?)|(?:#|\u2021|(?:check)?mates? in) ?"
    rf"([1-9][0-9]{{0,3}}|{'|'.join(_COUNTS[1:])})(?: moves?)?)[.!]?"
)
# Helpmates, selfmates, reflex mates and series movers, where a bad move is no mistake.
_UNOPPOSED = re.compile(r"\b(?:h|s|r|hs) ?[#=\u2021]|\b(?:help|self|reflex|ser\b|series)")


class Stipulation(NamedTuple):
    side: int
    result: Result | None = None  # None if the side is to keep whatever it has
    mate_in: int | None = None  # moves
    unknown: str = ""  # the tag, if it cannot be checked

    @property
    def is_opposed(self) -> bool:
        """Whether each side plays for its own result."""
        return not _UNOPPOSED.search(self.unknown.lower())


def stipulation_of(tags: Mapping[str, str], to_move: int) -> Stipulation:
    """Read the `Stipulation` tag, or else the `Result`."""
    scored = _SCORES.get(tags.get("Result", "").replace(" ", ""))
    if not (text := " ".join(tags.get("Stipulation", "").strip("?- ").split())):
        return Stipulation(*scored) if scored else Stipulation(to_move)
    if not (found := _DIRECT.fullmatch(text.lower())):
        return Stipulation(to_move, unknown=text)
    mover, hero, _, draw, count = found.groups()
    unnamed = WHITE if not count else scored[0] if scored and scored[1] == "win" else to_move
    side = SIDE_NAMES.index(hero or mover) if hero or mover else unnamed
    moves = None if not count else int(count) if count.isdigit() else _COUNTS.index(count)
    return Stipulation(side, "draw" if draw else "win", moves)
