"""The *seeds*: the cells that stand for a side's exits, with the values that those lead to."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from hyperboard.game.castling import Castling
from hyperboard.game.men import ByColor, has_both_sides
from hyperboard.game.values import DRAW, loss_in, plies_of, win_in
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Division, Partition
from hyperboard.layouts.share import (
    CONVERSION,
    ORDINARY,
    PACKED_CAPTURES,
    Share,
    batch_slices,
    batches,
)
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.world import World
from hyperboard.solver import codec
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.exits import Successors, capture_cells, cells_of
from hyperboard.solver.moves import Capture, Exit, PawnMove
from hyperboard.solver.sorter import ExitValues, Sorter
from hyperboard.solver.sparse import Entries, Runs, SparseBitset, runs_of, runs_of_dense, united

# Given men as FEN letters, the side to move, each man's squares and the en passant squares, as
# arrays that broadcast, it returns the positions' values: from a smaller table or an earlier stage.
Lookup: TypeAlias = Callable[[str, int, Sequence[Ints], Ints | int], Codes]

PROMOTION_BATCH_WORDS = 1 << 17  # holds the 32 slices that need the same chunks
MOST_PLAIN_WORDS = 1 << 22  # in a share


def are_coded(division: Division) -> bool:
    """Say whether memory counts for more than time, so that even the first seeds are compressed."""
    words = division.partitions.white.counts.max() * division.layout.slice_words
    return division.is_transposed or bool(words > MOST_PLAIN_WORDS)


class Seeds:
    """One mover's seeds by value. Those that must wait for a later ply are kept compressed."""

    def __init__(self, exchange: Exchange, division: Division, mover: int, is_dealt: bool) -> None:
        """`is_dealt` says that each rank will be given the seeds of its own slices."""
        self._exchange, self._layout, self._mover = exchange, division.layout, mover
        self._is_dealt = is_dealt
        self._is_coded = are_coded(division)
        self._blocks: dict[int, list[Runs | bytes]] = defaultdict(list)  # DRAW has all legal ones
        self._codes: set[int] = set()  # that any rank has

    def add(self, code: int, block: Runs | Entries) -> None:
        layout, stored = self._layout, self._blocks[code]
        if self._is_coded or plies_of(code):
            entries = block.entries(layout.slice_words) if isinstance(block, Runs) else block
            stored.append(codec.encode(entries, layout.squares))
        else:
            stored.append(block if isinstance(block, Runs) else runs_of(block, layout.slice_words))

    def close(self, world: World) -> None:
        """Say that all have been added. Collective."""
        self._codes = world.union(self._blocks)

    def sooner(self, plies: int) -> "Seeds":
        """Return those that wait, each to join so many plies sooner, or else at once."""

        def moved(code: int) -> int:
            return max(code - 2 * plies, loss_in(0) + code % 2)

        layout, other = self._layout, copy.copy(self)
        other._blocks = defaultdict(list)
        other._codes = {moved(code) for code in self._codes if plies_of(code)}
        for code in filter(plies_of, self._blocks):
            blocks = self._blocks[code]
            if not self._is_coded and isinstance(blocks[0], bytes):  # each costs in every pass
                parts = [codec.as_runs(one, layout).entries(layout.slice_words) for one in blocks]
                blocks[:] = [runs_of(united(parts), layout.slice_words)]
            other._blocks[moved(code)] += blocks
        return other

    @property
    def last_ply(self) -> int:
        return plies_of(max(self._codes, default=DRAW)) or 0

    def take_legal(self) -> SparseBitset:
        """Return all of them, drawn ones too, in the mover's own slices. Collective."""
        return self.take(DRAW)

    def take(self, code: int) -> SparseBitset:
        """Return those of one value, likewise, and forget them."""
        layout, stored = self._layout, self._blocks.pop(code, [])
        if code not in self._codes:
            return SparseBitset(1 - self._mover, self._mover).emptied()
        if self._is_dealt:
            blocks = [codec.as_runs(one, layout) for one in stored]
        else:
            blocks = self._exchange.deal(stored, layout, self._mover)
        return SparseBitset(1 - self._mover, self._mover, blocks)


class Seeder:
    def __init__(
        self,
        world: World,
        division: Division,
        shares: ByColor[Share],
        exchange: Exchange,
        lookups: Callable[[Castling], Lookup],
    ) -> None:
        """`lookups` has one for each set of castling rights that may remain."""
        self._world, self._division, self._shares = world, division, shares
        self._exchange, self._lookups, self._layout = exchange, lookups, division.layout

    def capture_cells(self, mover: int, captures: Sequence[Exit]) -> SparseBitset:
        """Return the cells that stand for these captures, in the ghosts too. Not collective."""
        share, blocks = self._shares[mover], []
        layout, size = share.layout, batch_slices(share.partition)
        for kind, moves in by_kind(layout, captures).items():
            for slices in (share.own, share.ghosts) if kind == ORDINARY else (share.own,):
                for batch in batches(len(slices), size):
                    cells = capture_cells(layout, slices[batch], moves)
                    blocks.append(runs_of_dense(kind * layout.slices + slices[batch], cells))
        return SparseBitset(1 - mover, mover, [runs for runs in blocks if len(runs.slices)])

    def seeds(self, mover: int, moves: Sequence[Exit]) -> Seeds:
        """Look up where these exits lead. Collective."""
        division, readers = self._division, self._division.reading(mover)
        seeds = Seeds(self._exchange, division, mover, readers is division.partitions[mover])
        self._world.on_all(lambda: self._look_up(seeds, readers, mover, moves))
        seeds.close(self._world)
        return seeds

    def _look_up(self, seeds: Seeds, readers: Partition, mover: int, moves: Sequence[Exit]) -> None:
        layout, own = self._layout, readers.dealt(self._world.rank)
        size, kinds = batch_slices(readers), by_kind(layout, moves)
        if CONVERSION in kinds:
            size = max(size, PROMOTION_BATCH_WORDS // layout.slice_words)
        sorter = Sorter(layout, min(size, len(own)))
        for batch in batches(len(own) * bool(kinds), size):
            slices, known = np.sort(own[batch]), dict[int | None, Codes]()
            for kind, alike in kinds.items():
                exits = self._exits(slices, mover, alike, known)
                # Only a conversion slice has cells that stand for several moves.
                are_results = kind != CONVERSION and layout.ending.metric.captures_reset
                sort = sorter.by_result if are_results else sorter.by_value
                for code, block in sort(kind * layout.slices + slices, exits):
                    seeds.add(code, block)

    def _exits(
        self, slices: Ints, mover: int, moves: Sequence[Exit], known: dict[int | None, Codes]
    ) -> Iterator[ExitValues]:
        ending = self._layout.ending
        for move in moves:
            if not (found := cells_of(self._layout, slices, move)):
                continue
            grid, successors = found
            # Whichever piece takes an inner man, the others stand on the same squares.
            is_shared = isinstance(move, Capture) and move.victim in self._layout.inner
            if not is_shared or (codes := known.get(move.victim)) is None:
                codes = self._values(successors, 1 - mover)
            if is_shared:
                known[move.victim] = codes
            resets = isinstance(move, PawnMove) and ending.metric.pawns_reset
            if sorted(successors.men) != sorted(ending.men):
                resets = ending.metric.captures_reset
            yield ExitValues(grid, codes, resets)

    def _values(self, successors: Successors, side: int) -> Codes:
        men, squares, en_passant, conditions, castling = successors
        if has_both_sides(men):
            codes = self._lookups(castling)(men, side, squares, en_passant)
        else:
            result = self._layout.ending.game.rules.without_men
            code = {"win": win_in(0), "draw": DRAW, "loss": loss_in(0)}[result]
            codes = np.full(np.broadcast(*squares).shape, code, np.uint16)
        for condition in conditions:
            codes *= condition
        return codes.ravel()


def by_kind(layout: Layout, moves: Sequence[Exit]) -> dict[int, list[Exit]]:
    """Group exits by the kind of slice that their cells lie in."""
    kinds = defaultdict(list)
    for move in moves:
        by_piece = PACKED_CAPTURES if move.mover == layout.packed else ORDINARY
        kinds[by_piece if isinstance(move, Capture) else CONVERSION].append(move)
    return kinds
