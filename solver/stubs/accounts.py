"""What each call of the solver would cost each rank. Nothing here checks anything.

Nobody knows how many positions a ply decides, so memory is booked for a crowded ply, and work and
traffic for a full one. A set's memory is booked for as long as the fixpoint refers to it.
"""

import copy
import itertools
import weakref
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hyperboard.game.men import BLACK, WHITE, ByColor
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.partition import Division
from hyperboard.layouts.share import CONVERSION, ORDINARY, PACKED_CAPTURES, batch_slices
from hyperboard.runtime.arrays import Array
from hyperboard.solver.exchange import MOST_RANKS_UNCOMPRESSED, ROUND_BATCHES, hops
from hyperboard.solver.moves import Capture, Exit
from hyperboard.solver.seeds import PROMOTION_BATCH_WORDS, are_coded, by_kind
from hyperboard.solver.sparse import ENTRY_BYTES
from hyperboard.solver.stubs.loads import Load

_NUMBERS = itertools.count()
WORD_BYTES, LINK_BYTES, SLOT_BYTES = 8, 32, 64
CODED_ENTRY_BYTES, CODED_SEED_BYTES = 3, 1  # after the codec; seeds are more regular
FOLDED_WORD_BYTES = 1200  # for two passes' entries, and those that end a fall
LEVEL_ENTRIES = 16  # for each word, with those of the seeds
SORTED_ENTRY_BYTES = 64  # with the copies that dealing makes
# The share of the words that the most crowded ply touches, by the side to move. White has the
# better men. docs/dry-run.md shows how well these fit.
WON_DENSITY, LOST_DENSITY = ByColor(0.65, 0.15), ByColor(0.05, 0.2)
SEED_DENSITIES = (0.75, 0.5, 0.5)  # the shares of the exits' words with a legal, won and lost cell


@dataclass
class Accounts:
    """The arrays have an entry for each rank."""

    live_bytes: Array
    peak_bytes: Array
    set_up_cells: Array  # looked up one by one
    word_moves: Array  # moves made for one word, if every frontier were full
    scanned_words: Array
    sent_bytes: Array
    messages: Array
    written_cells: Array
    calls: Counter[tuple[str, int]] = field(default_factory=Counter)  # by primitive and words
    collectives: int = 0
    cache_bytes: int = 0  # for the smaller tables, while seeds are looked up

    def hold(self, owner: object, size_bytes: Array | float) -> None:
        """Book memory until its owner is freed."""
        self.hold_briefly(size_bytes)
        self.live_bytes += size_bytes
        weakref.finalize(owner, np.subtract, self.live_bytes, size_bytes, self.live_bytes)

    def hold_briefly(self, size_bytes: Array | float) -> None:
        np.maximum(self.peak_bytes, self.live_bytes + size_bytes, out=self.peak_bytes)

    def copy(self) -> "Accounts":
        return copy.deepcopy(self)

    def repeat(self, earlier: "Accounts", times: int, work_times: float) -> None:
        """Book again what was called since an earlier copy, and the work that it did."""
        for name in ("set_up_cells", "word_moves", "scanned_words", "sent_bytes", "written_cells"):
            amounts = getattr(self, name)
            amounts += work_times * (amounts - getattr(earlier, name))
        self.messages += times * (self.messages - earlier.messages)
        self.collectives += times * (self.collectives - earlier.collectives)
        self.calls += Counter({key: times * n for key, n in (self.calls - earlier.calls).items()})


class Blocks:
    """Stands for the memory of a sparse bitset, which others may share."""

    def __init__(self, own: float = 0, shared: float | None = None) -> None:
        self.own = own  # the share of the rank's words that it has
        self.shared = own if shared is None else shared  # and of those that ghosts copy
        self.number = next(_NUMBERS)


class Estimator:
    """Books one stage."""

    def __init__(self, accounts: Accounts, division: Division, loads: ByColor[Load]) -> None:
        self.accounts, self._division, self._loads = accounts, division, loads
        self._layout = layout = division.layout
        self._word_cells = layout.row_cells / layout.parts
        self._are_coded = are_coded(division)
        self.fullest_words = int(loads.white.own.max())
        batch_words = batch_slices(division.partitions.white) * layout.slice_words
        self._batch_words = np.minimum(loads.white.own, batch_words)
        per_slice = sum(load.links * LINK_BYTES + SLOT_BYTES for load in loads)
        partitions = 12 * len(layout.stage_slices(division.stage)) * (1 + division.is_transposed)
        room = 2 * self._batch_words * ENTRY_BYTES + 64 * layout.slice_words
        accounts.hold(self, loads.white.own / layout.slice_words * per_slice + partitions + room)

    def bitset(self, owner: object, side: int, mover: int) -> None:
        load = self._loads[mover]
        words = load.own + (load.ghosts + load.conversions) * (side != mover)
        self.accounts.hold(owner, words * WORD_BYTES)

    def blocks(self, mover: int, own: float, ghosts: float = 0) -> Blocks:
        blocks, load = Blocks(own), self._loads[mover]
        self.accounts.hold(blocks, (own * load.own + ghosts * load.ghosts) * ENTRY_BYTES)
        return blocks

    def predecessors(self, side: int, are_lost: bool, full_passes: int) -> Blocks:
        load, ending = self._loads[side], self._layout.ending
        self.accounts.word_moves += full_passes * load.moves * load.own
        self.accounts.scanned_words += load.own
        density = (LOST_DENSITY if are_lost else WON_DENSITY)[side]
        is_bare = ending.material.black == ending.game.rules.royal[:1]
        return self.blocks(side, density * (not is_bare or side == (BLACK if are_lost else WHITE)))

    def without_moves(self, side: int, are_many: bool) -> Blocks:
        self.accounts.word_moves += self._loads[side].moves * self._loads[side].own
        return self.blocks(side, float(are_many))

    def exit_words(self, mover: int, moves: Sequence[Exit]) -> dict[int, float]:
        """Return the share of the words that some exits touch, by their kind of slice."""
        layout, touched = self._division.partitions[mover].layout, defaultdict[int, float](float)
        for kind, alike in by_kind(layout, moves).items():
            are_dense = any(layout.packed in move[:2] or move.victim is None for move in alike)
            touched[kind] = 1 if are_dense else len(alike) / layout.squares
        return touched

    def capture_cells(self, mover: int, moves: Sequence[Exit]) -> Blocks:
        words = self.exit_words(mover, moves)
        blocks = self.blocks(mover, words[ORDINARY] + words[CONVERSION], words[ORDINARY])
        self.blocks(mover, words[PACKED_CAPTURES])  # they are freed while they are used
        return blocks

    def waiting(self, mover: int, moves: Sequence[Exit], density: float) -> Blocks:
        """Book seeds for the first ply."""
        words = self.exit_words(mover, moves)
        blocks = Blocks(density * sum(words.values()), density * words[ORDINARY])
        entry_bytes = CODED_SEED_BYTES if self._are_coded else ENTRY_BYTES
        self.accounts.hold(blocks, blocks.own * self._loads[mover].own * entry_bytes)
        return blocks

    def taken(self, mover: int, seeds: Blocks) -> Blocks:
        blocks = seeds
        if self._division.is_transposed:
            (blocks,) = self.dealt(mover, [seeds])
        elif self._are_coded:
            blocks = self.blocks(mover, seeds.own)
        blocks.shared = seeds.shared
        return blocks

    def seeds(self, owner: object, mover: int, moves: Sequence[Exit]) -> None:
        own, layout = self._loads[WHITE].own, self._layout
        captures = sum(isinstance(move, Capture) for move in moves) / layout.squares
        has_pushes = any(move.victim is None for move in moves)
        cells = own * self._word_cells * (captures + has_pushes * layout.ending.anchored)
        self.accounts.set_up_cells += cells
        self.accounts.collectives += 3
        batch_words = self._batch_words
        if has_pushes:
            batch_words = np.clip(batch_words, PROMOTION_BATCH_WORDS, np.maximum(own, batch_words))
        self.accounts.hold_briefly(
            self.accounts.cache_bytes
            + batch_words * 2 * (WORD_BITS + has_pushes * self._word_cells)
        )
        metric = layout.ending.metric
        waiting = 0.0 if metric.captures_reset else captures
        waiting += 0.25 * (has_pushes and not metric.pawns_reset)
        self.accounts.hold(owner, own * self._word_cells * waiting * CODED_ENTRY_BYTES / 2)

    def _entry_bytes(self) -> int:
        is_plain = self._division.ranks <= MOST_RANKS_UNCOMPRESSED
        return ENTRY_BYTES if is_plain else CODED_ENTRY_BYTES

    def dealt(self, mover: int, blocks: Sequence[Blocks]) -> list[Blocks]:
        """Return what some blocks become on their way to a mover's share."""
        if not self._division.is_transposed or not blocks:
            return list(blocks)
        route, own = hops(self._division.ranks), self._loads[mover].own
        density, round_words = sum(one.own for one in blocks), ROUND_BATCHES * self._batch_words
        self.accounts.sent_bytes += own * len(route) * CODED_ENTRY_BYTES
        self.accounts.messages += sum(map(len, route))
        self.accounts.collectives += 2
        moved = self.blocks(mover, density)
        self.accounts.hold_briefly(np.minimum(own * density, round_words) * SORTED_ENTRY_BYTES)
        return [moved]

    def halo(self, mover: int, blocks: Sequence[Blocks]) -> Blocks:
        load = self._loads[mover]
        self.accounts.sent_bytes += load.ghosts * self._entry_bytes() * bool(blocks)
        self.accounts.messages += load.peers
        ghosts = self.blocks(mover, 0, density := min(1, sum(one.shared for one in blocks)))
        self.accounts.hold_briefly(density * load.ghosts * self._entry_bytes())
        return ghosts

    def passes(self) -> None:
        """Book what `Passes` keeps besides: the levels, the losses, and a copy of each bitset."""
        channels = 1 + self._layout.ending.game.rules.must_capture
        words = sum(
            (one.own * (1 + self._division.is_transposed) + one.ghosts + one.conversions) * channels
            + 2 * one.own
            for one in self._loads
        )
        entry_bytes = CODED_ENTRY_BYTES if self._are_coded else ENTRY_BYTES
        levels_bytes = self._loads.white.own * LEVEL_ENTRIES * entry_bytes
        self.accounts.hold(self, words * WORD_BYTES + levels_bytes)

    def writing(self, batch_factor: int, waiting_entries: int) -> None:
        own = self._loads.white.own
        self.accounts.written_cells += 2 * own * self._word_cells
        # A batch of the journal has up to eight entries for each word. Half the room for waiting
        # records is booked, as some tables fill it and others leave it empty.
        batch_bytes = np.minimum(own, batch_factor * self._batch_words) * 8 * 16
        if self._layout.ending.metric.clock_plies:
            batch_bytes += np.minimum(own, batch_factor * self._batch_words) * FOLDED_WORD_BYTES
        self.accounts.hold_briefly(batch_bytes + own * waiting_entries * ENTRY_BYTES / 2)
