"""The deepest positions of an ending."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.position import Position
from hyperboard.game.values import Value, loss_in, win_in
from hyperboard.runtime.arrays import Ints


class Maximal(NamedTuple):
    position: Position
    value: Value
    peers: int  # how many positions with this side to move have this value


def _with_code(sweep: Sweep, side: int, code: int) -> Iterator[Position]:
    def find(cells: range) -> Ints:
        found = np.flatnonzero(sweep.codes(side, cells) == code)
        return sweep.classes(cells.start + found)[1]

    for squares in sweep.batches(find):
        yield from (sweep.position(side, placement) for placement in squares.T.tolist())


def maximals(sweep: Sweep, limit: int | None = None) -> Iterator[Maximal]:
    """Yield White's longest wins and then Black's, with the winner and then the loser to move.

    `limit` holds for each of those four groups. Collective.
    """
    for winner in SIDES:
        for side, key, code_for in (
            (winner, "win_plies", win_in),
            (1 - winner, "loss_plies", loss_in),
        ):
            counts = sweep.table.header.statistics["distinct"][SIDE_NAMES[sweep.stored_side(side)]]
            if counts[key]:
                plies = max(map(int, counts[key]))
                code, peers = code_for(plies), counts[key][str(plies)]
                found = itertools.islice(_with_code(sweep, side, code), min(peers, limit or peers))
                yield from (Maximal(position, sweep.value(code), peers) for position in found)
