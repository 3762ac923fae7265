"""Playing out a proved win. It is a sure way to mate, and seldom the shortest."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hyperboard.game.position import Move, Position
from hyperboard.solver.proofs.arena import Arena
from hyperboard.solver.proofs.compiled import kernels

_SOON_PLIES = 4  # a defender who loses so soon by staying in the node leaves it


def _lead(arena: Arena, side: int, position: Position) -> int:
    worths = {man: arena.geometry.kinds[kind, 1] for kind, man in enumerate(arena.placements.kinds)}
    return sum(worths.get(man, 0) * (1 if man.islower() == side else -1) for man in position.men)


def _gain(arena: Arena, position: Position, move: Move) -> int:
    """Return what a move wins, less what the reply can take."""
    lead = partial(_lead, arena, position.side)
    replies = (reply.after for reply in move.after.moves() if reply.captures)
    return min(map(lead, [move.after, *replies])) - lead(position)


def _plies(arena: Arena, moves: list[Move], attacker: int) -> list[int]:
    """Return the plies in which the journal decides the positions after some moves, or -1."""
    cells = [arena.placements.cell(move.after, attacker) for move in moves]
    rows = np.array([(arena.find(cell), cell.lane, cell.bit) for cell in cells], np.int64)
    plies = np.full(len(moves), -1, np.int64)
    kernels.strategy.find_plies(arena.graph, rows, cells[0].side ^ attacker, plies)
    return list(plies.tolist())


def winning_line(
    arena: Arena, position: Position, attacker: int, is_won: Callable[[Position], bool | None]
) -> Iterator[Move]:
    """Yield moves for as long as the way is known. The arena must recover afterwards."""
    journalled = None
    while not arena.has_halted:
        cell, attacks = arena.placements.cell(position, attacker), position.side == attacker
        moves, gain = list(position.moves()), partial(_gain, arena, position)
        stays = [m for m in moves if arena.placements.cell(m.after, attacker).node == cell.node]
        move = max((m for m in moves if m not in stays and is_won(m.after)), key=gain, default=None)
        if attacks and (mates := [one for one in moves if one.after.outcome() == "loss"]):
            move = mates[0]
        elif stays and arena.find(cell) and not (move and (attacks or gain(move) > 0)):
            if journalled != cell.node:
                arena.demand(cell)
                node = arena.node_of(arena.find(cell))
                kernels.strategy.win_afresh(arena.graph, arena.geometry, arena.bench, node)
                journalled = cell.node
            plies = zip(_plies(arena, stays, attacker), stays, strict=True)
            if timed := [pair for pair in plies if pair[0] >= 0 and not arena.has_halted]:
                ply, stay = (min if attacks else max)(timed, key=lambda pair: pair[0])
                move = move if move and ply < _SOON_PLIES else stay
        if move is None:
            return
        yield move
        position = move.after
