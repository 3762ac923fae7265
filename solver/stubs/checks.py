"""The stubs themselves. They refuse any call that is not sound, and have the others booked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn, Self

from hyperboard.game.men import PAWNS, SIDE_NAMES, SIDES, by_color, side_of
from hyperboard.game.values import plies_of
from hyperboard.layouts.partition import Division
from hyperboard.solver.backends.interface import Backend
from hyperboard.solver.moves import Exit, PawnMove, shifts_of
from hyperboard.solver.stubs.accounts import SEED_DENSITIES, Accounts, Blocks, Estimator
from hyperboard.solver.stubs.loads import StubError, load_of, require


@dataclass(eq=False)
class StubBitset:
    side: int
    mover: int
    # The sets that it was changed by, and whose ghosts have not followed yet.
    lagging: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class StubSparse:
    side: int
    mover: int
    blocks: list[Blocks] = field(default_factory=list)
    has_ghosts: bool = False

    def emptied(self) -> Self:
        return replace(self, blocks=[])

    def __or__(self, other: Self) -> Self:
        require(self.side == other.side, "union: the sides to move differ")
        require(self.mover == other.mover, "union: the sets lie in different shares")
        require(self.has_ghosts == other.has_ghosts, "union: only one set has its ghosts")
        return replace(self, blocks=self.blocks + other.blocks)


class StubSeeds:
    last_ply = 0

    def __init__(self, estimator: Estimator, mover: int, moves: Sequence[Exit]) -> None:
        self._estimator, self._mover, self._taken = estimator, mover, set[int]()
        # The legal ones, the won and the lost, as they wait.
        self._waiting = [estimator.waiting(mover, moves, one) for one in SEED_DENSITIES]
        estimator.seeds(self, mover, moves)

    def _next(self) -> StubSparse:
        blocks = []
        if self._waiting:
            blocks.append(self._estimator.taken(self._mover, self._waiting.pop(0)))
        return StubSparse(1 - self._mover, self._mover, blocks)

    def take_legal(self) -> StubSparse:
        require(
            len(self._waiting) == len(SEED_DENSITIES), "the legal seeds are taken twice, or late"
        )
        return self._next()

    def take(self, code: int) -> StubSparse:
        require(plies_of(code) is not None, "a seed that is neither won nor lost joins a frontier")
        require(code not in self._taken, "the seeds of a value are taken twice")
        self._taken.add(code)
        return self._next()


class Stubs(Backend[StubBitset, StubSparse]):
    """The back end, exchange and seeder of a stage in which `plies` plies decide something."""

    def __init__(
        self,
        division: Division,
        plies: int,
        accounts: Accounts,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self._division, self._ending = division, division.layout.ending
        self._plies_left, self._trace = plies + 1, trace
        self._shifts = by_color(lambda side: shifts_of(self._ending, side))
        loads = by_color(
            lambda side: load_of(
                division.partitions[side], division.stage, side, self._shifts[side]
            )
        )
        self.estimator = Estimator(accounts, division, loads)

    def _call(self, name: str, /, **sets: tuple[object, type]) -> None:
        """Count a call, and check that its sets are of the right kinds, and different."""
        self.estimator.accounts.calls[name, self.estimator.fullest_words] += 1
        for role, (one, kind) in sets.items():
            require(isinstance(one, kind), f"{name}: {role} is no {kind.__name__[4:].lower()} set")
        require(
            len({id(one) for one, _ in sets.values()}) == len(sets),
            f"{name}: a set is passed twice",
        )
        if self._trace:
            sides = (f"{role}={SIDE_NAMES[one.side]}" for role, (one, _) in sets.items())  # type: ignore[attr-defined]
            self._trace(" ".join([name, *sides]))

    def _new_bitset(self, name: str, side: int, mover: int) -> StubBitset:
        self._call(name)
        require({side, mover} <= set(SIDES), f"{name}: there is no such side")
        self.estimator.bitset(bitset := StubBitset(side, mover), side, mover)
        return bitset

    def blank(self, side: int, mover: int) -> StubBitset:
        return self._new_bitset("blank", side, mover)

    def placements(self, side: int, mover: int) -> StubBitset:
        return self._new_bitset("placements", side, mover)

    def copy(self, bitset: StubBitset, into: StubBitset | None = None) -> StubBitset:
        if not into:
            into = self._new_bitset("copy", bitset.side, bitset.mover)
        else:
            self._call("copy", bitset=(bitset, StubBitset), into=(into, StubBitset))
        require((into.side, into.mover) == (bitset.side, bitset.mover), "copy: the sets differ")
        into.lagging = set(bitset.lagging)
        return into

    def _change(self, name: str, bitset: StubBitset, cells: StubSparse) -> None:
        self._call(name, bitset=(bitset, StubBitset), cells=(cells, StubSparse))
        require(bitset.side == cells.side, f"{name}: the sides to move differ")
        is_alike = not (self._division.is_transposed or cells.has_ghosts)  # in both shares
        require(
            bitset.mover == cells.mover or is_alike, f"{name}: the sets lie in different shares"
        )
        require(bitset.side != bitset.mover or not cells.has_ghosts, f"{name}: no room for ghosts")
        numbers = {blocks.number for blocks in cells.blocks}
        bitset.lagging = bitset.lagging - numbers if cells.has_ghosts else bitset.lagging | numbers

    def include(self, bitset: StubBitset, cells: StubSparse) -> None:
        self._change("include", bitset, cells)

    def exclude(self, bitset: StubBitset, cells: StubSparse) -> None:
        self._change("exclude", bitset, cells)

    def take(self, bitset: StubBitset, cells: StubSparse) -> StubSparse:
        require(cells.side == cells.mover, "take: the positions are not in their own share")
        self._change("take", bitset, cells)
        return cells

    def _move(self, name: str, within: StubBitset, *targets: StubBitset | StubSparse) -> None:
        is_own = within.mover == within.side or not self._division.is_transposed
        require(is_own, f"{name}: `within` lies in the other side's share")
        for target in targets:
            require(target.side != within.side, f"{name}: a move leads to the other side's turn")
            require(target.mover == within.side, f"{name}: the targets lie in the wrong share")
            if isinstance(target, StubBitset):
                require(not target.lagging, f"{name}: the ghosts are out of date")
            else:
                require(target.has_ghosts, f"{name}: the frontier lacks its ghosts")
            for shift in self._shifts[within.side] if self._trace else ():
                self._trace(f"    {shift}")  # type: ignore[misc]

    def predecessors(
        self, frontier: StubSparse, within: StubBitset, unless: StubBitset | None = None
    ) -> StubSparse:
        sets = {"frontier": (frontier, StubSparse), "within": (within, StubBitset)}
        self._call("predecessors", **sets | ({"unless": (unless, StubBitset)} if unless else {}))
        self._move("predecessors", within, frontier, *filter(None, [unless]))
        blocks = self.estimator.predecessors(within.side, bool(unless), 1 + bool(unless))
        return StubSparse(within.side, within.side, [blocks])

    def without_moves(
        self, within: StubBitset, legal: StubBitset, in_check: bool | None = None
    ) -> StubSparse:
        self._call("without_moves", within=(within, StubBitset), legal=(legal, StubBitset))
        self._move("without_moves", within, legal)
        is_forcing = in_check is None and self._ending.game.rules.must_capture
        blocks = self.estimator.without_moves(within.side, is_forcing)
        return StubSparse(within.side, within.side, [blocks])

    def positions(self, bitset: StubBitset, slots: slice) -> NoReturn:
        raise StubError("positions: the stubs have no bits")

    def count(self, sets: Sequence[StubSparse]) -> list[int | None]:
        self._call("count", **{f"set{n}": (one, StubSparse) for n, one in enumerate(sets)})
        require(not any(one.has_ghosts for one in sets), "count: ghosts would be counted")
        self.estimator.accounts.collectives += 4  # with those of the journal and of stopping
        self._plies_left -= 1
        return [1 if self._plies_left >= 0 else None] * len(sets)

    def transpose(self, sparse: StubSparse) -> StubSparse:
        self._call("transpose", sparse=(sparse, StubSparse))
        require(not sparse.has_ghosts, "transpose: ghosts would be sent twice")
        mover = 1 - sparse.mover
        return StubSparse(sparse.side, mover, self.estimator.dealt(mover, sparse.blocks))

    def with_halo(self, sparse: StubSparse) -> StubSparse:
        self._call("with_halo", sparse=(sparse, StubSparse))
        require(not sparse.has_ghosts, "with_halo: the set has its ghosts already")
        require(sparse.side != sparse.mover, "with_halo: no move leads into the set")
        ghosts = self.estimator.halo(sparse.mover, sparse.blocks)
        return replace(sparse, blocks=[*sparse.blocks, ghosts], has_ghosts=True)

    def _check_exits(self, mover: int, moves: Sequence[Exit], are_royal: bool) -> None:
        men, royal = self._ending.men, self._ending.game.rules.royal
        require(len(set(moves)) == len(moves), "an exit is listed twice")
        for move in moves:
            require(
                {move.mover, move.victim or 0} <= set(range(len(men))), "an exit's axis is missing"
            )
            require(side_of(men[move.mover]) == mover, "an exit is the other side's")
            is_pawn = men[move.mover] in PAWNS
            require(
                isinstance(move, PawnMove) == is_pawn, "a pawn exits as a piece, or the reverse"
            )
            victim = "" if move.victim is None else men[move.victim]
            require(not victim or side_of(victim) != mover, "a man takes one of his own side")
            require(
                (victim in set(royal)) == are_royal, "a king is taken for good, or is not attacked"
            )

    def capture_cells(self, mover: int, captures: Sequence[Exit]) -> StubSparse:
        self._call("capture_cells")
        self._check_exits(mover, captures, are_royal=True)
        blocks = self.estimator.capture_cells(mover, captures)
        return StubSparse(1 - mover, mover, [blocks], has_ghosts=True)

    def seeds(self, mover: int, moves: Sequence[Exit]) -> StubSeeds:
        self._call("seeds")
        self._check_exits(mover, moves, are_royal=False)
        return StubSeeds(self.estimator, mover, moves)
