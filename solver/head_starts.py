"""Mate under the fifty-move rule, from every clock, by passes of the one fixpoint.

Every exit that resets the clock leads to a known distance to mate. Give those seeds a *head start*
of k plies, so that one of depth d joins at ply max(0, d - k), and stop after 100 plies. A position
is then decided at ply n if n is the least for which the winner can both reset the clock within n
plies and mate within n + k. With no head start that is the distance to mate, and with one that no
seed exceeds it is dtz50. The passes between give every trade of the one for the other.
"""

import numpy as np

from hyperboard.game import changes
from hyperboard.game.rules import Rules
from hyperboard.game.values import DRAW, loss_in, plies_of
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.arrays import Codes, Ints


def stride_plies(rules: Rules) -> int:
    """Where all wins are odd and all losses even, every other head start tells all."""
    return 1 if rules.baring or "win" in rules.stalemate else 2


def head_starts_for(ending: Ending, seed_plies: int) -> range:
    """Return those of a stage's passes, given the depth of its deepest seed."""
    stride = stride_plies(ending.game.rules)
    return range(0, seed_plies + stride, stride) if ending.metric.clock_plies else range(1)


def is_in_step(code: int, rules: Rules) -> bool:
    """Say whether a mate can take so many plies. If not, the loser's move resets the clock."""
    return stride_plies(rules) == 1 or code // 2 % 2 != code % 2


def mate_of(code: int, head_start: int, rules: Rules) -> int:
    """Return the value that a pass proves for the positions that it gives a code."""
    return code + 2 * (head_start - (not is_in_step(code, rules)))


class RunningClock:
    """Where some exits lead that do not reset the clock, as seeds for any pass."""

    def __init__(self, codes: Codes, listed: Ints, clock_plies: int) -> None:
        cells, clocks, _ = changes.parts_of(listed)
        self._codes, self._values = codes, changes.values_before(codes, listed).astype(np.uint16)
        by_clock = loss_in(0) + 2 * (clock_plies + 1 - clocks) + self._values % 2
        self._cells, self._by_clock = cells, by_clock.astype(np.uint16)
        self.size_bytes = codes.nbytes + len(cells) * 12
        self.deepest_plies = plies_of(int(np.append(codes, self._values).max())) or 0

    def seeds(self, head_start: int) -> Codes:
        """Less its head start, such a seed has the ply at which this pass decided its position."""
        later = np.uint16(2 * head_start)
        seeds = self._codes + later * (self._codes > DRAW)
        seeds[self._cells] = np.iinfo(np.uint16).max
        np.minimum.at(seeds, self._cells, np.maximum(self._values, self._by_clock + later))
        return seeds


def counted(ending: Ending, head_start: int, code: int, positions: int) -> dict[int, int]:
    """Return what a ply adds to the counts by value at clock 0.

    A later pass finds new positions only in its last plies, and among others. So for those it lists
    the value, and leaves the counting to the census.
    """
    if not head_start:
        return {code: positions}
    rules = ending.game.rules
    is_late = code >= loss_in(ending.metric.clock_plies + 1 - stride_plies(rules))
    return {mate_of(code, head_start, rules): 0} if is_late else {}


def sources_of(code: int, rules: Rules) -> list[int]:
    """Return the codes that a position may have had in the pass before it falls to this one."""
    plies = range(1, stride_plies(rules) + 1) if is_in_step(code, rules) else [1]
    return [code + 2 * more for more in plies]
