"""One rank's prover: its graph, the folder's tables and the work that is kept."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from itertools import islice
from threading import Event
from typing import NamedTuple

from hyperboard.analysis.probing.bounds import Bounds
from hyperboard.analysis.probing.holding import holding_line
from hyperboard.analysis.probing.line import best_line
from hyperboard.analysis.probing.oracle import NotCoveredError, Oracle
from hyperboard.analysis.probing.proofs import Proofs
from hyperboard.game.fen import Fen
from hyperboard.game.material import Material
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.position import Move, Position
from hyperboard.game.values import Result
from hyperboard.jobs.proving.facts import Library
from hyperboard.jobs.proving.kept import Keeper
from hyperboard.jobs.proving.watch import watch
from hyperboard.layouts.placements import Placements, may_follow, refusal
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.machine import memory_per_rank_bytes
from hyperboard.runtime.units import format_bytes
from hyperboard.runtime.world import World, agreed
from hyperboard.solver.proofs.arena import LEAST_BYTES, Arena
from hyperboard.solver.proofs.lines import winning_line
from hyperboard.solver.proofs.search import Question, Search, style_for

MOST_LINE_PLIES = 1000
SAVE_EVERY_SECONDS = 600
_DEFAULT_MEMORY_SHARE = 0.75
_REMEMBERED = 1 << 16


def memory_for(world: World, given_bytes: int | None) -> int:
    """Return the memory for each rank's graph. Collective."""
    if given_bytes is None:
        return max(LEAST_BYTES, int(_DEFAULT_MEMORY_SHARE * memory_per_rank_bytes(world)))
    if given_bytes < LEAST_BYTES:
        raise agreed(InputError(f"a proof needs at least {format_bytes(LEAST_BYTES)} of memory"))
    return min(given_bytes, max(LEAST_BYTES, memory_per_rank_bytes(world)))


def _attacker(position: Position, goal: Result) -> int:
    """Return the side whose win decides whether the mover reaches a goal."""
    return position.side ^ (goal != "win")


class _Bench(NamedTuple):
    search: Search
    keeper: Keeper
    start: Position

    def serves(self, position: Position) -> bool:
        return self.search.arena.placements.suits(position) and may_follow(self.start, position)


class SliceProver(AbstractContextManager["SliceProver"]):
    """See `Prover`. It saves its work when it is closed, or turns to another game."""

    refusal = staticmethod(refusal)

    def __init__(self, oracle: Oracle, memory_bytes: int, rank: int = 0, ranks: int = 1) -> None:
        self._oracle, self._memory_bytes, self._rank, self._ranks = (
            oracle,
            memory_bytes,
            rank,
            ranks,
        )
        self._library, self.kept = Library(oracle), Proofs(oracle.folder.path)
        self._given = lru_cache(_REMEMBERED)(self._look_up)
        self._bench: _Bench | None = None
        self._unsaved_since = math.inf

    def __exit__(self, kind: object, *_: object) -> None:
        with self.kept:
            if kind in (None, KeyboardInterrupt):
                self.save()

    @property
    def search(self) -> Search | None:
        return self._bench.search if self._bench else None

    def save(self) -> None:
        if self._bench and self._unsaved_since < math.inf:
            self._bench.search.arena.recover()
            self._bench.keeper.save()
        self._unsaved_since = math.inf

    def refresh(self) -> None:
        """Notice the work that has been saved."""
        self.kept.refresh()
        self._given.cache_clear()

    def put_away(self) -> None:
        if self._bench:
            self.save()
            self.refresh()
        self._bench = None

    def _look_up(self, position: Position) -> Bounds:
        known = self._library.bounds(position)
        return known if known.result else self.kept.bounds(position)

    def bounds(self, position: Position) -> Bounds:
        known, search = self._given(position), self.search
        if known.result or not search or not search.arena.placements.suits(position):
            return known
        if refusal(position):
            return known
        wins = [search.arena.wins(position, side) for side in SIDES]
        return known & Bounds.of_wins(wins[position.side], wins[1 - position.side])

    def _turn_to(self, position: Position) -> _Bench:
        """Return what works on a position: the same as before, if that may have led to it."""
        if self._bench and self._bench.serves(position):
            return self._bench
        self.put_away()
        arena = Arena(Placements(position.game), self._memory_bytes)
        search = Search(arena, self._library, style_for(self._rank, self._ranks))
        self._bench = _Bench(search, Keeper(self._oracle.folder.path, arena), position)
        return self._bench

    def load(self, position: Position, shares: bool = True) -> None:
        """Read the kept work on a position, or this rank's share of it."""
        search, keeper, _ = self._turn_to(position)
        placements = search.arena.placements
        files = [file for file in self.kept.files_for(position) if file.placements == placements]
        for file in files[self._rank % len(files) :: self._ranks] if files and shares else files:
            with suppress(FileNotFoundError):
                keeper.load(file, placements.cell(position, 0).node)
        search.is_full |= search.arena.recover()

    def halt(self) -> None:
        """Cut the running round short. This is for another thread."""
        if search := self.search:
            search.arena.halt()

    def work(self, position: Position, ask: Callable[[], Sequence[Question]], stop: Event) -> None:
        """Do rounds for as long as there are open questions that they can help with."""
        search = self._turn_to(position).search
        search.arena.recover()
        self.load(position)
        while (questions := ask()) and not stop.is_set():
            self._unsaved_since = min(self._unsaved_since, time.monotonic())
            if not search.step(questions):
                break
            if time.monotonic() - self._unsaved_since > SAVE_EVERY_SECONDS:
                self.save()

    def settle(self, position: Position, goal: Result, seconds: float) -> bool | None:
        question = Question(position, _attacker(position, goal), expected=goal == "win")

        def ask() -> list[Question]:
            return [question] * (self.bounds(position).reaches(goal) is None)

        if ask() and not refusal(position):
            self._turn_to(position)
            deadline = time.monotonic() + seconds
            watch(
                World(),
                lambda stop: self.work(position, ask, stop),
                lambda: time.monotonic() > deadline,
                self.halt,
            )
        return self.bounds(position).reaches(goal)

    def line(self, position: Position) -> list[Move]:
        bounds = self.bounds(position)
        if bounds.result in ("win", "loss"):
            return self.winning_line(position, position.side ^ (bounds.result == "loss"))
        return list(holding_line(position, self.bounds))

    def line_needs_work(self, position: Position) -> bool:
        """Say whether a winning line must come from a proof, for want of a table with depths."""
        return not self._library.has_depth(position) and not refusal(position)

    def winning_line(self, position: Position, winner: int) -> list[Move]:
        return list(islice(self._winning_moves(position, winner), MOST_LINE_PLIES))

    def _winning_moves(self, position: Position, attacker: int) -> Iterator[Move]:
        def is_won(position: Position) -> bool | None:
            return self.bounds(position).wins(position.side == attacker)

        if self.line_needs_work(position):
            arena = self._turn_to(position).search.arena
            arena.recover()
            if not arena.wins(position, attacker):
                self.load(position, shares=False)
            try:
                for move in winning_line(arena, position, attacker, is_won):
                    yield move
                    if self._library.has_depth(position := move.after):
                        break
                    if move.zeroes and not refusal(position) and not arena.wins(position, attacker):
                        self.load(position, shares=False)
            finally:
                arena.halt()
                arena.recover()
        if oracle := self._library.has_depth(position):
            with suppress(NotCoveredError):
                yield from (ply.move for ply in best_line(oracle, Fen(position)))

    def obstacle(self, position: Position, goal: Result | None = None) -> str:
        search, bounds = self.search, self.bounds(position)
        if bounds.result or not search or refusal(position):
            return "" if bounds.result else refusal(position) or "the time is spent"
        parts = []
        for side in [_attacker(position, goal)] if goal else SIDES:
            if bounds.wins(side == position.side) is None:
                men = search.frontier(Question(position, side))
                where = men and f" turns on {Material.of(men, len(men))}"
                parts.append(f"whether {SIDE_NAMES[side].title()} wins{where or ' is open'}")
        cause = "the memory is spent" if search.is_full else "the time is spent"
        cause = "that has too many pieces to go on" if search.is_stuck else cause
        return f"{', '.join(parts)}, and {cause}"


def prover_of(oracle: Oracle, memory_bytes: int | None = None) -> SliceProver:
    """Return a prover for one process. Use it as a context manager."""
    return SliceProver(oracle, memory_for(World(), memory_bytes))
