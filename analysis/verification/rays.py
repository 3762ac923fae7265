"""The checker's own knowledge of the game: the men's rays, and what the rules' names imply.

The solver and probing read the description in `game/`. Nothing here comes from it but the board's
size, the fairy men's definitions and the rules' name, so that one wrong entry cannot fool all.
"""

import re
from functools import lru_cache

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


@lru_cache(1024)
def rays_of(game: Game, letter: str) -> list[list[list[int]]]:
    """Return for each square a piece's rays from it, each with its squares nearest first."""
    board, atoms = game.board, _atoms((_BETZA | dict(game.pieces))[letter])
    points = [(file, rank) for rank in range(board.ranks) for file in range(board.files)]
    number = {point: square for square, point in enumerate(points)}
    rays: list[list[list[int]]] = [[] for _ in points]
    for distances, rides in atoms:
        offsets = range(-max(distances), max(distances) + 1)
        for across, up in ((across, up) for up in offsets for across in offsets):
            if {abs(across), abs(up)} == distances:
                for square, (file, rank) in enumerate(points):
                    reach = max(board.files, board.ranks) if rides else 2
                    line = ((file + n * across, rank + n * up) for n in range(1, reach))
                    if ray := [number[point] for point in line if point in number]:
                        rays[square].append(ray)
    return rays
