"""Where a man can go, worked out from Betza's notation, and what else the rules' name implies.

The solver has its own description of the men and the rules. Nothing here comes from it, so that one
wrong table of moves cannot fool both.
"""

import re
from functools import lru_cache

from hyperboard.game.board import Board
from hyperboard.game.rules import Game

PROMOTIONS = "QRBNK"
FORWARD = {"P": 1, "p": -1}  # in ranks
# A doubled atom rides. A pawn's entry is how it captures, which it does forwards only.
_BETZA = {"K": "WF", "Q": "WWFF", "R": "WW", "B": "FF", "N": "N", "P": "F"}
# An atom's place here gives its distances along the two axes.
_ATOMS = (".WDH", "WFNC", "DNAZ", "HCZG")


def is_losing_chess(game: Game) -> bool:
    return game.rules.name in ("giveaway", "suicide")


def promotions_in(game: Game) -> str:
    return PROMOTIONS if is_losing_chess(game) else PROMOTIONS.replace("K", "")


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
    """Return for each square the man's rays from it, each with its squares nearest first.

    A compound's rays may cross. A pawn has only its captures here: see `pushes_of`.
    """
    board, atoms = game.board, _atoms((_BETZA | dict(game.pieces))[letter.upper()])
    points = [(file, rank) for rank in range(board.ranks) for file in range(board.files)]
    number = {point: square for square, point in enumerate(points)}
    rays: list[list[list[int]]] = [[] for _ in points]
    for distances, rides in atoms:
        offsets = range(-max(distances), max(distances) + 1)
        for across, up in ((across, up) for up in offsets for across in offsets):
            if {abs(across), abs(up)} == distances and FORWARD.get(letter, up) == up:
                for square, (file, rank) in enumerate(points):
                    reach = max(board.files, board.ranks) if rides else 2
                    line = ((file + n * across, rank + n * up) for n in range(1, reach))
                    if ray := [number[point] for point in line if point in number]:
                        rays[square].append(ray)
    return rays


@lru_cache(1024)
def pushes_of(board: Board, letter: str, double_step: bool) -> list[list[int]]:
    """Return for each square those that a pawn can step to, nearest first."""
    step, last = FORWARD[letter] * board.files, board.ranks - 1
    second = 1 if step > 0 else last - 1
    pushes = []
    for square in range(board.squares):
        rank = square // board.files
        count = 2 if double_step and rank == second else int(0 < rank < last)
        pushes.append([square + n * step for n in range(1, count + 1)])
    return pushes


Gaps = list[dict[int, list[frozenset[int]]]]


@lru_cache(1024)
def gaps_of(game: Game, letter: str) -> Gaps:
    """Return for each square the man's targets, and for each way there what must be empty."""
    gaps: Gaps = [{} for _ in range(game.board.squares)]
    for targets, rays in zip(gaps, rays_of(game, letter), strict=True):
        for ray in rays:
            for index, target in enumerate(ray):
                targets.setdefault(target, []).append(frozenset(ray[:index]))
    return gaps
