"""How much each rank holds, computes and sends, for all ranks at once. R is checked on the way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.partition import Partition, Transfers
from hyperboard.layouts.shifts import Links, Shift, links_from
from hyperboard.runtime.arrays import Ints, Words, distinct

_STEP_SLICES = 1 << 12


class StubError(AssertionError):
    """L or R asked for something that a real back end could not do, or would get wrong."""


def require(condition: object, mistake: str) -> None:
    if not condition:
        raise StubError(mistake)


class Traffic(NamedTuple):
    """What one side's moves along the leading axes ask of each rank."""

    links: Ints
    ghosts: Ints  # slices received
    sent: Ints  # slices sent
    peers: Ints


def owned_counts(partition: Partition) -> Ints:
    """Return how many slices each rank owns."""
    shares = [partition.owned(rank) for rank in range(partition.ranks)]
    counts, slices = np.array([len(share) for share in shares]), np.concatenate(shares)
    require(
        np.array_equal(np.sort(slices), np.arange(partition.layout.slices)),
        "the ranks' slices overlap or leave a gap",
    )
    require(
        np.array_equal(partition.owner(slices), np.repeat(np.arange(partition.ranks), counts)),
        "a slice's owner does not hold it",
    )
    return counts


def _groups(partition: Partition) -> Iterator[Ints]:
    """Yield all slices, in groups that each hold some ranks' whole shares."""
    step = max(1, _STEP_SLICES * partition.ranks // partition.layout.slices)
    for first in range(0, partition.ranks, step):
        ranks = range(first, min(first + step, partition.ranks))
        yield np.concatenate([partition.owned(rank) for rank in ranks])


def _check_links(partition: Partition, links: Links) -> None:
    layout = partition.layout
    for column, end in (
        (links.target, layout.slices),
        (links.symmetry, len(layout.ending.symmetries)),
    ):
        require(((column >= 0) & (column < end)).all(), "a link is out of bounds")


def _merged(partition: Partition, parts: Sequence[Transfers]) -> Transfers:
    if len(parts) == 1:
        return parts[0]
    shape = (partition.ranks, partition.ranks, partition.layout.slices)
    keys = distinct(np.concatenate([np.ravel_multi_index(part, shape) for part in parts]))
    return Transfers._make(np.unravel_index(keys, shape))


def _fingerprints(sender: Ints, slices: Ints) -> Words:
    mixed = (sender << 32 | slices).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    prints: Words = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return prints


def traffic_of(partition: Partition, shifts: Sequence[Shift]) -> Traffic:
    totals = np.zeros((len(Traffic._fields), partition.ranks), np.int64)
    unmatched = np.zeros(partition.ranks, np.uint64)  # for each receiver: sent minus expected
    for group in _groups(partition):
        parts, linking = [], np.zeros(partition.ranks, np.int64)
        for slices in np.array_split(group, len(group) // (2 * _STEP_SLICES) + 1):
            links = links_from(partition.layout, shifts, slices)
            _check_links(partition, links)
            np.add.at(linking, partition.owner(slices), np.bincount(links.row, None, len(slices)))
            parts.append(partition.transfers(slices, shifts, links))
        sent, received = (_merged(partition, column) for column in zip(*parts, strict=True))
        np.add.at(unmatched, sent.peer, _fingerprints(sent.rank, sent.slice))
        np.subtract.at(unmatched, received.rank, _fingerprints(received.peer, received.slice))
        pairs = sent.rank * partition.ranks + sent.peer
        pairing = sent.rank[np.flatnonzero(np.diff(pairs, prepend=-1))]
        counted = (received.rank, sent.rank, pairing)
        totals += [linking, *(np.bincount(ranks, minlength=partition.ranks) for ranks in counted)]
    require(not unmatched.any(), "a send is not matched by a receive")
    return Traffic._make(totals)
