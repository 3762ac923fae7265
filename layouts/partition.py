"""R, second half: which rank owns which slices, and which slices it must see of others.

Everything here is a pure function of the layout and the rank count, so any process can answer for
any rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.arrays import Ints, distinct
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.shifts import Links, Shift, links_from

BATCH_WORDS = (1 << 14, 1 << 16)  # at least and at most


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

    @property
    def batch_slices(self) -> int:
        """How many slices set-up and output work on at a time: a small part of a rank's share."""
        share_words = self.layout.slices * self.layout.slice_words // self.ranks
        words = min(max(share_words // 16, BATCH_WORDS[0]), BATCH_WORDS[1])
        return max(1, words // self.layout.slice_words)

    @cached_property
    def _sweep(self) -> Ints:
        """The orbits in the order in which they are dealt out: by the last key man's diagonal.

        Each share then has both kings near and far from the edge, so ranks are busy in the same
        plies, and has a short border, so they need few ghosts.
        """
        ending = self.layout.ending
        rank, file = np.divmod(ending.orbits.placements[:, -1], ending.board.files)
        return np.argsort(file - rank, kind="stable")

    @cached_property
    def _owners(self) -> Ints:
        places = self._permuted(np.arange(self.layout.slices), np.argsort(self._sweep))
        seats = places * self._runs // self.layout.slices % self.ranks
        return self.ranks - 1 - seats if self.layout.style.backwards else seats

    def _permuted(self, slices: Ints, orbits: Ints) -> Ints:
        orbit, rest = np.divmod(slices, self.layout.slices_per_orbit)
        return orbits[orbit] * self.layout.slices_per_orbit + rest

    def owner(self, slices: Ints) -> Ints:
        return self._owners[slices]

    def owned(self, rank: int) -> Ints:
        """Return a rank's slices in ascending order. There may be none."""
        seat = self.ranks - 1 - rank if self.layout.style.backwards else rank
        places = [
            np.arange(*(-(-edge * self.layout.slices // self._runs) for edge in (run, run + 1)))
            for run in range(seat, self._runs, self.ranks)
        ]
        return np.sort(self._permuted(np.concatenate(places), self._sweep))

    def runs(self, rank: int) -> list[range]:
        """Return a rank's slices as runs of consecutive numbers."""
        own = self.owned(rank)
        parts = np.split(own, np.flatnonzero(np.diff(own) > 1) + 1)
        return [range(part[0], part[-1] + 1) for part in parts if len(part)]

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
