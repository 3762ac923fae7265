"""The part of Y that keeps ghost slices up to date."""

from collections.abc import Callable

import numpy as np

from hyperboard.layouts.partition import Halo
from hyperboard.runtime.arrays import Ints, Words
from hyperboard.runtime.errors import FaultError
from hyperboard.runtime.world import Message, World
from hyperboard.solver.primitives import Runs


class Exchange:
    """One rank's traffic for the sets of one side to move. Both methods are collective."""

    def __init__(self, world: World, halo: Halo) -> None:
        self._world, self._halo = world, halo
        # For each peer: slot -> its place among the ghosts that the peer has from us, or -1.
        self._places = {peer: np.full(halo.slots, -1) for peer in halo.sends}
        for peer, slots in halo.sends.items():
            self._places[peer][slots] = np.arange(len(slots))

    def refresh(self, plane: Words) -> None:
        """Copy the owners' slices over the ghosts of a plane, given as [slot, word]."""
        sends, receives = (
            [(peer, plane[slot]) for peer, slots in way.items() for slot in slots]
            for way in (self._halo.sends, self._halo.receives)
        )
        self._world.exchange(sends, receives)

    def with_ghosts(self, own: Runs, renumbered: Callable[[Runs, Ints], Runs]) -> Runs:
        """Return a sparse set together with the neighbours' part of it.

        `renumbered(runs, slots)` gives each run its new slot, and drops it if that is -1.
        """
        if not self._places:
            return own
        parts = {peer: renumbered(own, places) for peer, places in self._places.items()}
        heads = np.empty((len(self._halo.receives), 3), np.int64)
        self._world.exchange(
            [(peer, _head(len(part.slots), len(part.words))) for peer, part in parts.items()],
            list(zip(self._halo.receives, heads, strict=True)),
        )
        ends = [(len(own.slots),) * 2 + (len(own.words),) * 2]  # of each column
        for runs, entries, check in heads.tolist():
            if check != ~(runs ^ entries):  # a wrong size could leave us waiting for ever
                raise FaultError("a message between ranks is damaged")
            ends.append((ends[-1][0] + runs,) * 2 + (ends[-1][2] + entries,) * 2)
        whole = [np.empty(end, one.dtype) for end, one in zip(ends[-1], own.columns, strict=True)]
        receives: list[Message] = []
        for index, column in enumerate(whole):
            column[: ends[0][index]] = own[index]
            spans = zip(self._halo.receives, ends, ends[1:], strict=False)
            receives += [(peer, column[start[index] : end[index]]) for peer, start, end in spans]
        self._world.exchange(
            [(peer, column) for peer, part in parts.items() for column in part.columns], receives
        )
        for (_, places), ghosts in zip(receives, self._halo.receives.values(), strict=False):
            places += ghosts.start
        return Runs._make(whole)


def _head(runs: int, entries: int) -> Ints:
    return np.array([runs, entries, ~(runs ^ entries)])
