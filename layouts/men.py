"""The kinds of men. A capital letter is a white man and a small one a black man, as in a FEN."""

from dataclasses import dataclass
from typing import NamedTuple

WHITE, BLACK = SIDES = (0, 1)
SIDE_NAMES = ("white", "black")


class Step(NamedTuple):
    """One direction of movement. A sliding step repeats over empty squares."""

    east: int
    north: int
    slides: bool


@dataclass(frozen=True)
class Man:
    name: str
    leaps: tuple[tuple[int, int], ...] = ()
    slides: tuple[tuple[int, int], ...] = ()

    @property
    def steps(self) -> list[Step]:
        """Every reflection of the man's leaps and slides."""
        return sorted(
            {
                Step(east * flip_east, north * flip_north, slides)
                for slides, offsets in ((False, self.leaps), (True, self.slides))
                for offset in offsets
                for east, north in (offset, offset[::-1])
                for flip_east in (1, -1)
                for flip_north in (1, -1)
            }
        )


# In the order in which material is written.
MEN = {
    "K": Man("king", leaps=((0, 1), (1, 1))),
    "Q": Man("queen", slides=((0, 1), (1, 1))),
    "R": Man("rook", slides=((0, 1),)),
    "B": Man("bishop", slides=((1, 1),)),
    "N": Man("knight", leaps=((1, 2),)),
    "P": Man("pawn"),  # his moves depend on his colour and his rank
}
PAWNS = "Pp"
PROMOTIONS = "QRBN"
FORWARD = (1, -1)  # [side] -> north


def side_of(letter: str) -> int:
    return WHITE if letter.isupper() else BLACK
