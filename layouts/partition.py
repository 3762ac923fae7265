"""R, second half: which rank owns which slices, and which slices it must see of others.

Everything here is a pure function of the layout and the rank count, so any process can answer for
any rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.arrays import Ints, distinct
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.shifts import Links, Shift, links_from


class Transfers(NamedTuple):
    """Slices that cross between ranks, ordered by rank, then peer, then slice."""

    rank: Ints
    peer: Ints
    slice: Ints


class Halo(NamedTuple):
    """One rank's view of a side's moves along the leading axes.

    A rank keeps slices in *slots*: first its own, then the *ghosts*, which are copies of other
    ranks' slices that its moves lead into.
    """

    links: Links  # ordered by row; row and target are slots
    sends: dict[int, Ints]  # peer -> the own slots that are its ghosts
    receives: dict[int, range]  # peer -> the ghost slots that it fills
    slots: int


@dataclass(frozen=True)
class Partition:
    layout: Layout
    ranks: int

    @property
    def _runs(self) -> int:
        return self.ranks * self.layout.style.turns

    def owner(self, slices: Ints) -> Ints:
        seat = slices * self._runs // self.layout.slices % self.ranks
        return self.ranks - 1 - seat if self.layout.style.backwards else seat

    def runs(self, rank: int) -> list[range]:
        """Return the runs of consecutive slices that a rank owns. Some may be empty."""
        seat = self.ranks - 1 - rank if self.layout.style.backwards else rank
        return [
            range(*(-(-edge * self.layout.slices // self._runs) for edge in (run, run + 1)))
            for run in range(seat, self._runs, self.ranks)
        ]

    def owned(self, rank: int) -> Ints:
        return np.concatenate([np.arange(run.start, run.stop) for run in self.runs(rank)])

    def transfers(self, slices: Ints, links: Links) -> tuple[Transfers, Transfers]:
        """Return what the owners of these slices send and receive to follow their links."""
        # Moves can be undone, but the way back may lead into a twin of the slice left. With twins
        # counted in, "is a neighbour of" is mutual, so a rank knows who needs its slices.
        linked, twins = self.layout.twins(links.target)
        row = np.concatenate([links.row, links.row[linked]])
        neighbours = np.concatenate([links.target, twins])
        rank, peer = self.owner(slices)[row], self.owner(neighbours)
        remote = rank != peer
        pair = (rank * self.ranks + peer)[remote] * self.layout.slices

        def listed(crossing: Ints) -> Transfers:
            pairs, crossing = np.divmod(distinct(pair + crossing[remote]), self.layout.slices)
            return Transfers(pairs // self.ranks, pairs % self.ranks, crossing)

        return listed(slices[row]), listed(neighbours)

    def halo(self, rank: int, shifts: Sequence[Shift]) -> Halo:
        own = self.owned(rank)
        links = links_from(self.layout, shifts, own)
        sent, received = self.transfers(own, links)
        held = np.concatenate([own, received.slice])
        by_number = np.argsort(held)
        links = links._replace(target=by_number[np.searchsorted(held[by_number], links.target)])
        # Within a slice, the links that need no symmetry are the cheapest to follow.
        order = np.lexsort((links.symmetry, links.row))
        return Halo(
            Links._make(column[order] for column in links),
            {
                peer: np.searchsorted(own, sent.slice[sent.peer == peer])
                for peer in distinct(sent.peer).tolist()
            },
            {
                peer: range(*(len(own) + np.searchsorted(received.peer, [peer, peer + 1])))
                for peer in distinct(received.peer).tolist()
            },
            len(held),
        )
