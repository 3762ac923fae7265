"""The rules, one position at a time: forward moves, check, and a value from the successors'."""

from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.analysis.rays import rays_of
from hyperboard.layouts.arrays import Ints, starts_of
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.values import DRAW, MOST_PLIES
from hyperboard.runtime.kernels import helper, kernel

MOST_MOVES = 512
NOBODY = -1

# A verdict on a position, as its moves are looked at. Higher is better for the mover.
NO_MOVE = -(1 << 20)
_WIN = 1 << 17  # minus its plies; a loss is the negative of that, and a draw is 0


class Rules(NamedTuple):
    """A position is an array of each man's square. A man who is gone has `squares`."""

    squares: int
    sides: Ints  # [man]
    kings: Ints  # [side] -> man
    first_ray: Ints  # [man * squares + square]
    ray_starts: Ints  # [ray] -> where its squares start in `ray_squares`
    ray_squares: Ints
    ray_towards: Ints  # [(man * squares + square) * squares + target] -> ray, or -1
    captures_reset: bool
    most_plies: int


def rules_of(ending: Ending) -> Rules:
    board, men, metric = ending.board, ending.men, ending.metric
    fans = [fan for letter in men for fan in rays_of(board, letter)]
    rays = [ray for fan in fans for ray in fan]
    towards = np.full((len(fans), board.squares), -1)
    origins = (origin for origin, fan in enumerate(fans) for _ in fan)
    for number, (origin, ray) in enumerate(zip(origins, rays, strict=True)):
        towards[origin, ray] = number
    return Rules(
        board.squares,
        np.array([int(letter.islower()) for letter in men]),
        np.array([men.index("K"), men.index("k")]),
        starts_of(np.array([len(fan) for fan in fans])),
        starts_of(np.array([len(ray) for ray in rays])),
        np.array([square for ray in rays for square in ray]),
        towards.ravel(),
        metric.captures_reset,
        metric.most_plies or MOST_PLIES,
    )


@helper
def seat(rules: Rules, position: Ints, occupant: Ints) -> bool:
    """Note who stands on each square, and say whether each man has one to himself."""
    for square in range(rules.squares):
        occupant[square] = NOBODY
    for man in range(len(position)):
        if position[man] < rules.squares:
            if occupant[position[man]] != NOBODY:
                return False
            occupant[position[man]] = man
    return True


@helper
def in_check(rules: Rules, position: Ints, occupant: Ints, side: int) -> bool:
    king = position[rules.kings[side]]
    for man in range(len(position)):
        if rules.sides[man] != side and position[man] < rules.squares:
            ray = rules.ray_towards[(man * rules.squares + position[man]) * rules.squares + king]
            if ray >= 0:
                step = rules.ray_starts[ray]
                while occupant[rules.ray_squares[step]] == NOBODY:
                    step += 1
                if rules.ray_squares[step] == king:
                    return True
    return False


@helper
def list_moves(rules: Rules, position: Ints, occupant: Ints, side: int, moves: Ints) -> int:
    """Write each move's man and target, and count them. Some may leave the king in check."""
    count = 0
    for man in range(len(position)):
        if rules.sides[man] == side and position[man] < rules.squares:
            fan = man * rules.squares + position[man]
            for ray in range(rules.first_ray[fan], rules.first_ray[fan + 1]):
                for step in range(rules.ray_starts[ray], rules.ray_starts[ray + 1]):
                    target = rules.ray_squares[step]
                    if occupant[target] == NOBODY or rules.sides[occupant[target]] != side:
                        moves[count, 0], moves[count, 1] = man, target
                        count += 1
                    if occupant[target] != NOBODY:
                        break
    return count


@helper
def verdict_on_move(rules: Rules, successor: int, captures: bool) -> int:
    """Judge a move by the code of the position that it leads to."""
    if successor <= DRAW:
        return 0 if successor == DRAW else NO_MOVE
    plies = 1 if captures and rules.captures_reset else successor // 2
    if plies > rules.most_plies:
        return 0
    return plies - _WIN if successor % 2 else _WIN - plies


@helper
def code_of(rules: Rules, verdict: int, position: Ints, occupant: Ints, side: int) -> int:
    """Return a position's code, given the best verdict on its moves."""
    if verdict == NO_MOVE:
        return 2 if in_check(rules, position, occupant, side) else DRAW
    if verdict == 0:
        return DRAW
    return 2 + 2 * (_WIN - abs(verdict)) + (verdict > 0)


@kernel
def legal_moves(rules: Rules, position: Ints, side: int) -> Annotated[Ints, 2]:
    """Return the man and the target of each legal move."""
    occupant, moves = np.empty(rules.squares, np.int64), np.empty((MOST_MOVES, 2), np.int64)
    seat(rules, position, occupant)
    legal = 0
    for move in range(list_moves(rules, position, occupant, side, moves)):
        man, target = moves[move]
        after = np.empty_like(position)
        for other in range(len(position)):
            after[other] = rules.squares if position[other] == target else position[other]
        after[man] = target
        seat(rules, after, occupant)
        if not in_check(rules, after, occupant, side):
            moves[legal, 0], moves[legal, 1] = man, target
            legal += 1
    return moves[:legal]
