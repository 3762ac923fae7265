"""Analysing one position and its moves, on all ranks.

Each rank has a graph of its own and favours other claims. They tell each other their answers.
"""

import time
from dataclasses import dataclass
from threading import Event

from hyperboard.analysis.probing.bounds import RANKING, Bounds, tightened, with_moves
from hyperboard.analysis.probing.oracle import Oracle
from hyperboard.game.fen import Fen
from hyperboard.game.men import SIDES
from hyperboard.game.position import Move, Position
from hyperboard.game.values import Result
from hyperboard.jobs.proving.prover import SliceProver, memory_for
from hyperboard.jobs.proving.watch import watch
from hyperboard.jobs.solving.campaign import try_writing
from hyperboard.jobs.solving.progress import LOG_SECONDS, Progress
from hyperboard.layouts.placements import refusal
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.signals import received
from hyperboard.runtime.world import World, agreed
from hyperboard.solver.proofs.search import Question

DEFAULT_SECONDS = 60
_MOVES_SHARE = 0.15  # of the time is left for them while the position itself is open
_OTHERS_MOVE_WEIGHT = 4  # the moves are dealt out to the ranks
_SAVE_SECONDS_A_SLICE = 1.2e-5
_LINE_SHARE = 0.1  # of the time, by which a line may overrun it


@dataclass(frozen=True)
class MoveBounds:
    """A legal move, and what is proved of the mover's result if he plays it."""

    uci: str
    san: str
    result: Result | None
    at_least: Result
    at_most: Result


@dataclass(frozen=True)
class Analysis:
    """What is proved for the side to move, without the fifty-move rule."""

    fen: str
    result: Result | None  # None unless the bounds meet
    at_least: Result
    at_most: Result
    moves: list[MoveBounds]  # the best first
    line: list[str]  # in UCI: to the mate in a proved win, or else how a side holds
    obstacle: str  # why something is still open
    slices: int  # that the ranks hold
    seconds: float


class _Run:
    def __init__(
        self, world: World, prover: SliceProver, root: Position, progress: Progress
    ) -> None:
        self._world, self._prover, self._progress, self.root = world, prover, progress, root
        self.moves = list(root.moves())
        self._positions = [root, *(move.after for move in self.moves)]
        self._own = self._read()  # the search's thread replaces it
        self.known, self.slices = [Bounds()] * len(self._own), 0
        self.start()

    def start(self) -> float:
        self.started = self._spoken = time.monotonic()
        return self.started

    def _read(self) -> list[Bounds]:
        return with_moves(self._prover.bounds, self.root, self.moves)

    def _open(self, known: list[Bounds], only_root: bool) -> list[Question]:
        root, *moves = (
            [(position, side) for side in SIDES if one.wins(side == self.root.side) is None]
            for position, one in zip(self._positions, known, strict=True)
        )
        rank, ranks = self._world.rank, self._world.size
        return [Question(*pair) for pair in root] + [
            Question(*pair, 1 if index % ranks == rank else _OTHERS_MOVE_WEIGHT)
            for index, pairs in enumerate([] if only_root else moves)
            for pair in pairs
            if not refusal(pair[0])
        ]

    def _merged(self, *lists: list[Bounds]) -> list[Bounds]:
        known = self.known
        for more in lists:
            known = [one & other for one, other in zip(known, more, strict=True)]
        return tightened(known)

    def exchange(self) -> None:
        """Collective."""
        search = self._prover.search
        reports = self._world.allgather((self._own, search.arena.size if search else 0))
        earlier, self.slices = self.known, sum(size for _, size in reports)
        self.known = self._world.on_all(lambda: self._merged(*(own for own, _ in reports)))
        now = time.monotonic()
        has_news = self.known[0] != earlier[0] or now > self._spoken + LOG_SECONDS
        if self._world.rank == 0 and has_news and not refusal(self.root):
            settled, self._spoken = sum(bool(one.result) for one in self.known[1:]), now
            self._progress.note(
                f"{now - self.started:.0f} s, {self.slices:,} slices: {self.known[0].in_words()}; "
                f"{settled} of {len(self.moves)} moves are settled"
            )

    def _is_late(self, deadline: float) -> bool:
        search = self._prover.search
        saving = _SAVE_SECONDS_A_SLICE * search.arena.size if search else 0
        return bool(received) or time.monotonic() + saving > deadline

    def prove(self, deadline: float, only_root: bool) -> None:
        """Collective."""

        def ask() -> list[Question]:
            self._own = self._read()
            return self._open(self._merged(self._own), only_root)

        def is_over() -> bool:
            self.exchange()
            questions, search = self._open(self.known, only_root), self._prover.search
            current = search and search.question
            if current and current[:2] not in [question[:2] for question in questions]:
                self._prover.halt()  # another rank has answered it
            return not questions or self._is_late(deadline)

        if not self._world.sum([is_over()])[0]:
            prover = self._prover
            watch(self._world, lambda stop: prover.work(self.root, ask, stop), is_over, prover.halt)
            self._own = self._read()
            self.exchange()

    def line(self, deadline: float) -> list[Move]:
        """Return the longest winning line that a rank can give, if one side wins. Collective."""
        found: list[Move] = []
        if self.known[0].result not in ("win", "loss"):
            return found

        def find(_: Event) -> None:
            winner = self.root.side ^ (self.known[0].result == "loss")
            found.extend(self._prover.winning_line(self.root, winner))

        watch(self._world, find, lambda: self._is_late(deadline), self._prover.halt)
        return max(self._world.allgather(found), key=len)


def analyse(
    world: World,
    oracle: Oracle,
    fen: Fen,
    seconds: float,
    memory_bytes: int | None,
    progress: Progress,
    result_only: bool = False,
) -> Analysis:
    """Prove as much as the time and memory allow, and keep the work. Collective."""
    root, memory_bytes = fen.position, memory_for(world, memory_bytes)
    with SliceProver(oracle, memory_bytes, world.rank, world.size) as prover:
        run = world.on_all(lambda: _Run(world, prover, root, progress))
        run.exchange()
        if not run.known[0].result and refusal(root):
            raise agreed(InputError(refusal(root)))
        searches = not refusal(root) and not all(one.result for one in run.known)
        if searches:
            world.on_root(lambda: try_writing(oracle.folder.path))
        is_decided = run.known[0].result in ("win", "loss")
        if searches or (is_decided and world.on_root(lambda: prover.line_needs_work(root))):
            if world.rank == 0:
                progress.note(
                    "loading the kept work and the kernels, which are compiled the first time"
                )
            world.on_all(lambda: prover.load(root))
        deadline = run.start() + seconds
        line_deadline = deadline + max(1, _LINE_SHARE * seconds)
        run.prove(deadline - (0 if result_only else _MOVES_SHARE * seconds), only_root=True)
        line = run.line(line_deadline)
        if not refusal(root) and not result_only:
            run.prove(deadline, only_root=False)
            line = line or run.line(line_deadline)
        positions = zip([root, *(move.after for move in run.moves)], run.known, strict=True)
        is_open = next((position for position, known in positions if not known.result), None)
        obstacle = world.on_root(lambda: prover.obstacle(is_open) if is_open else "")
        world.on_all(prover.save)
        if run.known[0].result not in ("win", "loss"):
            world.on_all(prover.refresh)
            line = world.on_root(lambda: prover.line(root))
    bounds, *after = run.known
    moves = [
        MoveBounds(move.uci(), root.san(move), one.result, *one)
        for move, one in zip(run.moves, after, strict=True)
    ]
    moves.sort(key=lambda move: (RANKING[move.at_least], RANKING[move.at_most], move.uci))
    plies, elapsed = [move.uci() for move in line], round(time.monotonic() - run.started, 2)
    return Analysis(str(fen), bounds.result, *bounds, moves, plies, obstacle, run.slices, elapsed)
