"""The checker's own knowledge of the game: the men's rays, and what the rules' names imply.

The solver and probing read the description in `game/`. Nothing here comes from it but the board's
size, the fairy men's definitions and the rules' name, so that one wrong entry cannot fool all.
"""

import itertools
import re
from collections.abc import Iterator

from hyperboard.game.rules import Game
from hyperboard.game.values import DRAW, loss_in, win_in
from hyperboard.runtime.errors import InputError

PROMOTIONS = "QRBNK"  # all that a pawn becomes in any game
_WON, _LOST = win_in(0), loss_in(0)
# Whether it is losing chess, the promotions, and the stalemates with fewer, as many and more men.
_KNOWN_RULES = {
    "chess": (False, "QRBN", [DRAW, DRAW, DRAW]),
    "giveaway": (True, "QRBNK", [_WON, _WON, _WON]),
    "suicide": (True, "QRBNK", [_WON, DRAW, _LOST]),
}
_BETZA = {"K": "WF", "Q": "WWFF", "R": "WW", "B": "FF", "N": "N"}  # a doubled atom rides
# An atom's place here gives its distances along the two axes.
_ATOMS = (".WDH", "WFNC", "DNAZ", "HCZG")


def known_rules(name: str) -> tuple[bool, str, list[int]]:
    if name not in _KNOWN_RULES:
        raise InputError(
            f"the checker's move generator does not know the rules {name}, "
            f"only {', '.join(_KNOWN_RULES)}"
        )
    return _KNOWN_RULES[name]


def _distances(atom: str) -> set[int]:
    if "," in atom:
        return set(map(int, atom.split(",")))
    return next({row, atoms.index(atom)} for row, atoms in enumerate(_ATOMS) if atom in atoms)


def _atoms(definition: str) -> list[tuple[set[int], bool]]:
    """Return each leap's distances, and whether it rides."""
    spelled = "".join(_BETZA[sign] if sign in "KQRB" else sign for sign in definition)
    found = re.findall(r"([A-Z])(\1)?|([0-9]+,[0-9]+)(\+\3\b)?", spelled)
    return [(_distances(atom or pair), bool(twice or again)) for atom, twice, pair, again in found]


def rays_from(game: Game, letter: str, square: int) -> Iterator[list[int]]:
    """Yield a piece's rays, each with its squares nearest first."""
    files, ranks = game.board.files, game.board.ranks
    rank, file = divmod(square, files)
    for distances, rides in _atoms((_BETZA | dict(game.pieces))[letter]):
        for up, across in itertools.product(sorted(distances | {-n for n in distances}), repeat=2):
            if {abs(across), abs(up)} == distances:
                reach = max(files, ranks) if rides else 2
                line = ((file + n * across, rank + n * up) for n in range(1, reach))
                if ray := [y * files + x for x, y in line if 0 <= x < files and 0 <= y < ranks]:
                    yield ray
