"""Where a man can go, worked out from Betza's notation.

The solver has its own description of the men. Nothing here comes from it, so that one wrong table
of moves cannot fool both.
"""

import re
from functools import cache

from hyperboard.layouts.board import Board

# A doubled atom rides. A pawn's entry is how it captures, which it does forwards only.
BETZA = {"K": "WF", "Q": "WWFF", "R": "WW", "B": "FF", "N": "N", "P": "F"}
PROMOTIONS = "QRBN"
FORWARD = {"P": 1, "p": -1}  # in ranks
_ATOMS = {"W": {0, 1}, "F": {1}, "N": {1, 2}}  # the distances along the two axes


@cache
def rays_of(board: Board, letter: str) -> list[list[list[int]]]:
    """Return for each square the man's rays from it, each with its squares nearest first.

    A pawn has only its captures here: see `pushes_of`.
    """
    atoms = re.findall(r"(.)(\1?)", BETZA[letter.upper()])
    points = [(file, rank) for rank in range(board.ranks) for file in range(board.files)]
    number = {point: square for square, point in enumerate(points)}
    rays: list[list[list[int]]] = [[] for _ in points]
    for square, (file, rank) in enumerate(points):
        for atom, rides in atoms:
            for to_file, to_rank in points:
                across, up = to_file - file, to_rank - rank
                if {abs(across), abs(up)} == _ATOMS[atom] and FORWARD.get(letter, up) == up:
                    reach = max(board.files, board.ranks) if rides else 2
                    line = ((file + n * across, rank + n * up) for n in range(1, reach))
                    rays[square].append([number[point] for point in line if point in number])
    return rays


@cache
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


@cache
def gaps_of(board: Board, letter: str) -> list[dict[int, frozenset[int]]]:
    """Return for each square the man's targets, each with the squares that must be empty."""
    return [
        {target: frozenset(ray[:index]) for ray in rays for index, target in enumerate(ray)}
        for rays in rays_of(board, letter)
    ]
