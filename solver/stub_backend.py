"""A back end that moves no bits. It checks every argument, and keeps accounts for all ranks.

It cannot know how many positions a ply decides, so it books memory for a crowded ply and work for a
full one.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hyperboard.game.men import FORWARD, PAWNS, SIDE_NAMES, side_of
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.partition import Partition
from hyperboard.layouts.shifts import Shift, paths_of, steps_along
from hyperboard.runtime import world
from hyperboard.runtime.arrays import Array, Codes, Ints
from hyperboard.solver.loads import Traffic, owned_counts, require, traffic_of
from hyperboard.solver.moves import Conversion, Exit
from hyperboard.solver.primitives import ENTRY_BYTES, NO_RUNS, Backend, Lookup, Recall, Runs

WORD_BYTES = WORD_BITS // 8

# The share of a plane's words that a front is taken to touch. The first plies are the most crowded;
# see docs/dry-run.md for how well this fits.
WON_DENSITY, LOST_DENSITY = 0.6, 0.3
LANDING_COPIES = 5


@dataclass(eq=False)
class Buffer:
    kind: str  # plane, front or exits
    side: int
    size_bytes: Array  # [rank]
    density: float = 1.0
    has_ghosts: bool = False  # up to date ones, for a plane
    freed: bool = False


@dataclass
class Accounts:
    """The arrays have an entry for each rank."""

    live_bytes: Array
    peak_bytes: Array
    set_up_cells: Array  # looked up or marked one by one
    word_moves: Array  # moves made for one word, if every front were full
    sent_bytes: Array
    messages: Array
    written_cells: Array
    calls: Counter[tuple[str, int]] = field(default_factory=Counter)  # by primitive and words
    collectives: int = 0


class StubBackend(Backend[Buffer, Buffer, Buffer]):
    """Stands in for all ranks of a job in which `plies` plies of each stage decide something."""

    def __init__(
        self, partition: Partition, plies: int, trace: Callable[[str], None] | None = None
    ) -> None:
        self.layout, self._partition = partition.layout, partition
        self._plies, self._trace = plies, trace
        self._ply = -1
        self.own_words = owned_counts(partition) * self.layout.slice_words
        self._focus_words = self.own_words
        self._room_words, self._solved_words = np.zeros((2, partition.ranks), np.int64)
        batch_words = partition.batch_slices * self.layout.slice_words
        self._batch_words = np.minimum(self.own_words, batch_words)
        self.accounts = Accounts(*np.zeros((7, partition.ranks)))
        self._traffic: dict[int, Traffic] = {}  # by the side that moves
        self._shifts: dict[int, Sequence[Shift]] = {}
        self._moves: dict[int, Array] = {}  # made for all words of a rank
        self._live: set[Buffer] = set()
        self._fullest_words = int(self.own_words.max())
        self._word_cells = self.layout.row_cells / self.layout.parts
        require(self._word_cells <= WORD_BITS, "the packed axis does not fit in a row")
        require(self.layout.slice_words <= 2**32, "a word's number does not fit in 32 bits")
        require(
            sorted(self.layout.inner) == list(range(self.layout.leading, len(self._men))),
            "the layout repeats or omits an axis",
        )

    @property
    def _men(self) -> str:
        return self.layout.ending.men

    @property
    def _focus_share(self) -> Array:
        return self._focus_words / np.maximum(1, self.own_words)

    def _words_in(self, stages: range) -> Ints:
        slices = np.flatnonzero(self.layout.in_stage(np.arange(self.layout.slices), stages))
        owners = self._partition.owner(slices)
        return np.bincount(owners, minlength=self._partition.ranks) * self.layout.slice_words

    def _hold(self, size_bytes: Array) -> None:
        self.accounts.live_bytes += size_bytes
        np.maximum(self.accounts.peak_bytes, self.accounts.live_bytes, out=self.accounts.peak_bytes)

    def _hold_briefly(self, size_bytes: Array) -> None:
        self._hold(size_bytes)
        self._hold(-size_bytes)

    def _new(self, kind: str, side: int, size_bytes: Array, density: float = 1) -> Buffer:
        require(side in self._traffic and 1 - side in self._traffic, "a side is not loaded")
        buffer = Buffer(kind, side, size_bytes, density)
        self._live.add(buffer)
        self._hold(size_bytes)
        return buffer

    def _new_front(self, side: int, density: float, ghosts: bool = False) -> Buffer:
        words = self._focus_words + (self._ghost_words(side) * self._focus_share if ghosts else 0)
        front = self._new("front", side, words * density * ENTRY_BYTES, density)
        front.has_ghosts = ghosts
        return front

    def _ghost_words(self, side: int) -> Ints:
        require(1 - side in self._traffic, "a side is not loaded")
        return self._traffic[1 - side].ghosts * self.layout.slice_words

    def _call(
        self, name: str, words: int | None = None, /, **arguments: tuple[Buffer, str]
    ) -> None:
        """Count a call, and check that its sets are alive, of the right kinds, and different."""
        self.accounts.calls[name, self._fullest_words if words is None else words] += 1
        for role, (buffer, kind) in arguments.items():
            require(isinstance(buffer, Buffer), f"{name}: {role} is not a set")
            require(not buffer.freed, f"{name}: {role} is used after it was freed")
            require(buffer in self._live, f"{name}: {role} belongs to another back end")
            require(buffer.kind == kind, f"{name}: {role} is a {buffer.kind}, not a {kind}")
        buffers = [buffer for buffer, _ in arguments.values()]
        require(len(set(buffers)) == len(buffers), f"{name}: one set is passed twice")
        if self._trace:
            words_of = (f"{role}={SIDE_NAMES[b.side]}" for role, (b, _) in arguments.items())
            self._trace(" ".join([name, *words_of]))

    def _send(self, side: int, bytes_per_word: Array | int, messages_per_peer: int) -> None:
        traffic = self._traffic[1 - side]
        require(world.MOST_MESSAGE_BYTES < 2**31, "a message may be too long for a 32-bit count")
        size_bytes = traffic.sent * self.layout.slice_words * bytes_per_word
        self.accounts.sent_bytes += size_bytes
        self.accounts.messages += messages_per_peer * traffic.peers
        self.accounts.messages += size_bytes // world.MOST_MESSAGE_BYTES

    def load(self, side: int, shifts: Sequence[Shift]) -> None:
        self._call("load", 0)
        board = self.layout.ending.board
        require(side in (0, 1) and side not in self._traffic, f"side {side} cannot be loaded")
        require(len(set(shifts)) == len(shifts), "a shift is listed twice")
        for axis, (east, north, slides) in shifts:
            require(0 <= axis < len(self._men), f"there is no axis {axis}")
            require(side_of(self._men[axis]) == side, f"axis {axis} belongs to the other side")
            require(east or north, f"a shift along axis {axis} goes nowhere")
            if self._men[axis] in PAWNS:
                require(axis < self.layout.leading, f"the pawn of axis {axis} does not lead")
                require(north * FORWARD[side] in (1, 2), f"the pawn of axis {axis} must advance")
                require(not east and not slides, f"the pawn of axis {axis} must step straight")
                continue
            for image in ((-east, north, slides), (north, east, slides)):
                require((axis, image) in shifts, f"the moves along axis {axis} are not symmetric")
        axes = {axis for axis, man in enumerate(self._men) if side_of(man) == side}
        require(axes == {shift.axis for shift in shifts}, "a man has no moves")
        self._shifts[side] = shifts
        self._traffic[side] = traffic = traffic_of(self._partition, shifts)
        paths = sum(len(paths_of(board, steps_along(a, shifts)).origin) for a in self.layout.outer)
        inner_moves = paths / board.squares + len(steps_along(self.layout.packed, shifts))
        self._moves[side] = self.own_words * inner_moves + traffic.links * self.layout.slice_words

    def _move(self, side: int) -> None:
        self.accounts.word_moves += self._moves[side] * self._focus_share
        for shift in self._shifts[side] if self._trace else ():
            self._trace(f"    {shift}")  # type: ignore[misc]

    def _new_plane(self, side: int) -> Buffer:
        landings = self.own_words * (PAWNS[1 - side] in self._men)
        words = self.own_words + self._ghost_words(side) + landings
        return self._new("plane", side, words * WORD_BYTES)

    def blank(self, side: int) -> Buffer:
        self._call("blank")
        return self._new_plane(side)

    def placements(self, side: int) -> Buffer:
        self._call("placements")
        return self._new_plane(side)

    def positions(self, plane: Buffer) -> Buffer:
        self._call("positions", plane=(plane, "plane"))
        front = self._new_front(plane.side, WON_DENSITY)
        self._hold_briefly(front.size_bytes)  # its parts, until they are joined
        return front

    def focus(self, stage: range) -> None:
        self._call("focus", 0)
        self._ply, self._focus_words = -1, self._words_in(stage)
        self._solved_words += self._focus_words
        # The real kernels write into room for a full front, and then copy the result out.
        room_words = np.maximum(self._room_words, self._focus_words)
        self._hold((room_words - self._room_words) * ENTRY_BYTES)
        self._room_words = room_words

    def _meet(self, side: int, moves: Sequence[Exit]) -> float:
        """Check exits, and return the share of the words that their cells touch."""
        require(len(set(moves)) == len(moves), "a capture is listed twice")
        squares, parts = self.layout.squares, self.layout.parts
        touched = {False: 0.0, True: 0.0}
        for move in moves:
            mover, victim, *_ = move
            by_pawn = isinstance(move, Conversion)
            require(
                {mover, victim or 0} <= set(range(len(self._men))), "a capture's axis is missing"
            )
            require(side_of(self._men[mover]) != side, "a man takes one of his own side")
            require(by_pawn == (self._men[mover] in PAWNS), "only a pawn converts, and he must")
            if victim is None:  # all cells of the slices with the pawn on one rank
                share = 1 / (self.layout.ending.board.ranks - 2)
                self.accounts.set_up_cells += share * self._word_cells * self._focus_words
                touched[by_pawn] += share / 4
            else:
                require(side_of(self._men[victim]) == side, "the victim's side is not to move")
                self.accounts.set_up_cells += self._focus_words / parts
                touched[by_pawn] += 1 / (
                    parts if self.layout.packed in (mover, victim) else squares
                )
        if touched[True]:  # a batch of landings as values, and a few copies while they are found
            self._hold_briefly(self._batch_words * self._word_cells * 2 * LANDING_COPIES)
        return sum(min(1, share) for share in touched.values())

    def meetings(self, side: int, captures: Sequence[Exit]) -> Buffer:
        self._call("meetings")
        front = self._new_front(side, self._meet(side, captures))
        self._hold_briefly(front.size_bytes)  # its parts, until they are joined
        return front

    def exits(self, plane: Buffer, moves: Sequence[Exit], lookup: Lookup) -> tuple[Buffer, int]:
        self._call("exits", plane=(plane, "plane"))
        density = self._meet(plane.side, moves) * WON_DENSITY
        victims = {self._men[move.victim] for move in moves if move.victim is not None}
        require(victims.isdisjoint(self.layout.ending.game.rules.royal), "a king is taken for good")
        plane.has_ghosts = False
        self.accounts.collectives += 1
        # Where captures do not end the count, a word is stored once for each of its values.
        copies = 1 if self.layout.ending.metric.captures_reset else 2
        size_bytes = self._focus_words * density * copies * ENTRY_BYTES
        return self._new("exits", plane.side, size_bytes, density / copies), 0

    def carry(
        self, exits: Buffer, code: int, stages: range, within: Buffer, without: Buffer
    ) -> None:
        planes = {"within": (within, "plane"), "without": (without, "plane")}
        self._call("carry", exits=(exits, "exits"), **planes)
        require(exits.side == within.side == without.side, "carry: the sides to move differ")
        size_bytes = self._words_in(stages) * WON_DENSITY * ENTRY_BYTES
        self._hold(size_bytes)
        exits.size_bytes = exits.size_bytes + size_bytes

    def predecessors(self, front: Buffer, within: Buffer, unless: Buffer | None = None) -> Buffer:
        optional = {"unless": (unless, "plane")} if unless else {}
        self._call("predecessors", front=(front, "front"), within=(within, "plane"), **optional)
        require(front.side != within.side, "predecessors have the other side to move")
        require(front.has_ghosts, "predecessors: the front was not spread")
        self._move(within.side)
        if unless:
            self._strike(within, unless)
        return self._new_front(within.side, LOST_DENSITY if unless else WON_DENSITY)

    def cornered(self, front: Buffer, within: Buffer, unless: Buffer) -> Buffer:
        planes = {"within": (within, "plane"), "unless": (unless, "plane")}
        self._call("cornered", front=(front, "front"), **planes)
        self._strike(within, unless)
        return self._new_front(within.side, LOST_DENSITY)

    def _strike(self, within: Buffer, unless: Buffer) -> None:
        require(unless.side != within.side, "a move leads to the other side's turn")
        require(unless.has_ghosts, "the ghosts of `unless` are out of date")
        self._move(within.side)

    def union(self, first: Buffer, second: Buffer) -> Buffer:
        self._call("union", first=(first, "front"), second=(second, "front"))
        require(first.side == second.side, "union: the sets have different sides to move")
        require(not first.has_ghosts and not second.has_ghosts, "union: a front has ghosts")
        whole = self._new_front(first.side, max(first.density, second.density))
        self.free(first, second)
        return whole

    def exclude(self, plane: Buffer, front: Buffer) -> None:
        self._call("exclude", plane=(plane, "plane"), front=(front, "front"))
        require(plane.side == front.side, "exclude: the sets have different sides to move")
        plane.has_ghosts &= front.has_ghosts

    def spread(self, front: Buffer, exits: Buffer | None = None, code: int = 0) -> Buffer:
        self._call("spread", front=(front, "front"), **{"exits": (exits, "exits")} if exits else {})
        require(not front.has_ghosts, "a front is spread twice")
        require(not exits or exits.side == front.side, "the exits have the other side to move")
        require(0 <= code < 2**16, f"{code} is not a value")
        density = front.density
        if exits and self._ply == 0 and self.layout.ending.metric.captures_reset:
            density = max(density, exits.density / 2)
            if code % 2 == 0:  # the last of them have now joined the frontier
                self._hold(-exits.size_bytes)
                exits.size_bytes = exits.size_bytes * 0
        self._send(front.side, ENTRY_BYTES * self._focus_share, 5)
        self.accounts.collectives += 2
        spread = self._new_front(front.side, density, ghosts=True)
        self._hold_briefly(spread.size_bytes - self._focus_words * density * ENTRY_BYTES)
        return spread

    def refresh(self, plane: Buffer) -> None:
        self._call("refresh", plane=(plane, "plane"))
        self._send(plane.side, WORD_BYTES, 0)
        self.accounts.messages += self._traffic[1 - plane.side].sent
        plane.has_ghosts = True

    def count(self, fronts: Sequence[Buffer]) -> list[int | None]:
        self._call("count", **{f"front{n}": (front, "front") for n, front in enumerate(fronts)})
        require(not any(front.has_ghosts for front in fronts), "ghosts would be counted")
        self._ply += 1
        self.accounts.collectives += 1
        return [1 if self._ply <= self._plies else None] * len(fronts)

    def front(self, side: int, runs: Runs = NO_RUNS) -> Buffer:
        self._call("front", 0)
        require(runs.counts.sum() == len(runs.words) == len(runs.bits), "the runs' shapes differ")
        require((runs.words < self.layout.slice_words).all(), "a word lies outside its slice")
        return self._new_front(side, 0)

    def export(self, front: Buffer) -> Runs:
        self._call("export", front=(front, "front"))
        require(not front.has_ghosts, "ghosts would be written to the journal")
        return NO_RUNS

    def values(self, drawn: Buffer, recall: Recall) -> Iterator[tuple[Ints, Codes]]:
        self._call("values", drawn=(drawn, "plane"))
        self.accounts.written_cells += self.own_words // self.layout.parts * self.layout.row_cells
        # A batch's values, perhaps transposed, and its part of the journal.
        self._hold_briefly(self._batch_words * (4 * self._word_cells + 8 * ENTRY_BYTES))
        return iter(())

    def free(self, *sets: Buffer) -> None:
        self._call("free", 0, **{f"set{n}": (one, one.kind) for n, one in enumerate(sets)})
        for buffer in sets:
            buffer.freed = True
            self._live.remove(buffer)
            self.accounts.live_bytes -= buffer.size_bytes

    def finish(self) -> None:
        """Check that nothing is left over and everything was written."""
        require(not self._live, f"{len(self._live)} sets were never freed")
        require((self._solved_words == self.own_words).all(), "the stages overlap or leave a gap")
        require(
            self.accounts.written_cells.sum() == 2 * self.layout.ending.cells,
            "the table is not written exactly once",
        )
