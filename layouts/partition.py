"""R, second half: which rank owns which slices, and which slices it must see of others.

Everything here is a pure function of the layout and the rank count, so any process can answer for
any rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.layout import Layout
from hyperboard.layouts.orbits import with_like_men_sorted
from hyperboard.layouts.shifts import Links, Shift, joined_links, links_from, retractions_from
from hyperboard.runtime.arrays import Ints, distinct, starts_of

BATCH_WORDS = (1 << 14, 1 << 16)  # at least and at most


class Transfers(NamedTuple):
    """Slices that cross between ranks, ordered by rank, then peer, then slice."""

    rank: Ints
    peer: Ints
    slice: Ints


class Halo(NamedTuple):
    """One rank's view of a side's moves along the leading axes.

    A rank keeps slices in *slots*: first its own, then the *ghosts*, which are copies of other
    ranks' slices that its moves lead into. If the side has pawns, a *landing* for each own slice
    follows. Its cells stand for the best of the pawns' captures and promotions from the same cells
    of that slice, so all of those are one link.
    """

    links: Links  # ordered by row; row and target are slots
    sends: dict[int, Ints]  # peer -> the own slots that are its ghosts
    receives: dict[int, range]  # peer -> the ghost slots that it fills
    landings: range
    slots: int


@dataclass(frozen=True)
class Partition:
    layout: Layout
    ranks: int

    @property
    def batch_slices(self) -> int:
        """How many slices set-up and output work on at a time: a small part of a rank's share."""
        share_words = self.layout.slices * self.layout.slice_words // self.ranks
        words = min(max(share_words // 16, BATCH_WORDS[0]), BATCH_WORDS[1])
        return max(1, words // self.layout.slice_words)

    def _sweep(self) -> Ints:
        """Return the ordinary slices in the order in which they are dealt out.

        Without pawns that is by the last key man's diagonal. Each share then has both of them near
        and far from the edge, so ranks are busy in the same plies, and has a short border, so they
        need few ghosts. With pawns it is by their files first and their ranks last, so ranks are
        busy in the same stages, and pawn moves stay on a rank.
        """
        ending, per_orbit = self.layout.ending, self.layout.slices_per_orbit
        orbits = ending.index.orbits
        rank, file = np.divmod(orbits.placements(np.arange(len(orbits))), ending.board.files)
        if ending.pawns:
            pawns, shape = ending.men[: ending.pawns], [ending.board.files] * ending.pawns
            mirrored = (with_like_men_sorted(pawns, image[file]) for image in ending.symmetries)
            groups = np.minimum(*(np.ravel_multi_index(tuple(one), shape) for one in mirrored))
            keys = np.add.outer(groups * per_orbit, np.arange(per_orbit))
        else:
            keys = np.repeat(file[-1] - rank[-1], per_orbit)
        return np.argsort(keys.ravel()[: orbits.base_count * per_orbit], kind="stable")

    @cached_property
    def _owners(self) -> Ints:
        sweep, style = self._sweep(), self.layout.style
        seats = np.empty_like(sweep)
        seats[sweep] = np.arange(len(sweep)) * self.ranks * style.turns // len(sweep) % self.ranks
        seats = seats[self.layout.homes(np.arange(self.layout.slices))]
        return self.ranks - 1 - seats if style.backwards else seats

    @cached_property
    def _shares(self) -> tuple[Ints, Ints]:
        """All slices by their owner, and where each owner's start."""
        counts = np.bincount(self._owners, minlength=self.ranks)
        return np.argsort(self._owners, kind="stable"), starts_of(counts)

    def owner(self, slices: Ints) -> Ints:
        """A slice with an en passant square has the same owner as its home."""
        return self._owners[slices]

    def owned(self, rank: int) -> Ints:
        """Return a rank's slices in ascending order. There may be none."""
        slices, starts = self._shares
        return slices[starts[rank] : starts[rank + 1]].copy()

    def runs(self, rank: int) -> list[range]:
        """Return a rank's slices as runs of consecutive numbers."""
        own = self.owned(rank)
        parts = np.split(own, np.flatnonzero(np.diff(own) > 1) + 1)
        return [range(part[0], part[-1] + 1) for part in parts if len(part)]

    def transfers(
        self, slices: Ints, shifts: Sequence[Shift], links: Links
    ) -> tuple[Transfers, Transfers]:
        """Return what the owners of these slices send and receive to follow their links."""
        # A rank knows who needs its slices because "is a neighbour of" is mutual. For that, pawn
        # moves count in both directions, and a slice brings along those that the way back may lead
        # into: its twins, and the same with en passant squares.
        layout = self.layout
        row, neighbours = links.row, links.target
        if layout.ending.pawns:
            both = joined_links([links, *retractions_from(layout, shifts, slices)])
            row, neighbours = both.row, layout.homes(both.target)
        for relatives in (layout.twins, layout.passings):
            linked, others = relatives(neighbours)
            if len(others):
                row, neighbours = np.append(row, row[linked]), np.append(neighbours, others)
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
        sent, received = self.transfers(own, shifts, links)
        held = np.concatenate([own, received.slice])
        by_number = np.argsort(held)
        links = links._replace(target=by_number[np.searchsorted(held[by_number], links.target)])
        has_pawns = any(shift.axis < self.layout.ending.pawns for shift in shifts)
        rows = np.arange(len(own) * has_pawns)
        nothing = np.zeros((len(rows), self.layout.parts), np.uint64)
        converting = Links(rows, len(held) + rows, 0 * rows, nothing)
        links = joined_links([links, converting])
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
            range(len(held), len(held) + len(rows)),
            len(held) + len(rows),
        )
