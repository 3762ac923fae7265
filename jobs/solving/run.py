"""One run for one table under one layout: stage by stage, it solves and then writes."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np

from hyperboard.game.men import SIDES, ByColor, by_color
from hyperboard.jobs.solving.checkpointer import Checkpointer
from hyperboard.jobs.solving.job import Job
from hyperboard.jobs.solving.journal import Journal
from hyperboard.jobs.solving.replay import Replay
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.tracker import Tracker
from hyperboard.jobs.solving.work_folder import WorkFolder
from hyperboard.layouts.partition import Division
from hyperboard.layouts.share import Share
from hyperboard.runtime.tuning import release_freed_memory
from hyperboard.solver.backends.interface import Backend
from hyperboard.solver.compiled import kernels as solver_kernels
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.fixpoint import Fixpoint
from hyperboard.solver.head_starts import counted, head_starts_for
from hyperboard.solver.moves import shares_of
from hyperboard.solver.passes import Passes
from hyperboard.solver.seeds import Seeder
from hyperboard.solver.sparse import SparseBitset
from hyperboard.solver.values import values_of
from hyperboard.storage.compiled import kernels as storage_kernels
from hyperboard.storage.writer import ROUND_SECONDS


def load_kernels(settings: Settings) -> None:
    """Load all that a run needs, and compile it the first time."""
    settings.load_backend()
    _ = solver_kernels.entries, storage_kernels.gather


class Run:
    """Everything here is collective. Use it as a context manager."""

    def __init__(self, job: Job, work: WorkFolder, scheme: str) -> None:
        self._job, self._world, self._ending = job, job.world, work.ending
        self._successors = job.successors(job.directory, work.ending)
        self.built_from = job.world.on_all(self._successors.digests)
        self._checkpointer = Checkpointer(job, work, scheme, self.built_from)
        self.layout, self.draft = self._checkpointer.layout, self._checkpointer.draft
        self.write_seconds, self.journal_bytes = 0.0, 0
        left = itertools.filterfalse(self.draft.is_written, work.ending.stages)
        self.tracker = Tracker(
            job.progress, work.ending, None if job.world.rank else work.path, left
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tracker.close()
        self._checkpointer.close()
        self._successors.close()

    def solve(self) -> None:
        """Solve all stages and spool their values, or raise Stopped."""
        for stage in self._ending.stages:
            if not self.draft.is_written(stage):
                self._solve_stage(stage)
                release_freed_memory()

    def stop_if_asked(self) -> None:
        """Raise Stopped, with all that is spooled saved."""
        self._checkpointer.end_step(is_new=False)

    def _solve_stage(self, stage: int) -> None:
        world, checkpointer = self._world, self._checkpointer
        self.tracker.begin_stage(stage)
        division = Division(self.layout, stage, world.size)
        shares = shares_of(division, world.rank)
        journal = checkpointer.begin_stage(division, shares.white)
        backend = self._job.settings.load_backend()(shares)
        unwon, decided, head_starts = self._run_plies(division, shares, backend, journal)
        checkpointer.save_after()

        started = time.perf_counter()
        self.draft.begin(stage, decided)
        batches = self._write_batches(stage, shares.white, backend, unwon, journal, head_starts)
        while world.sum([world.on_all(partial(self._write_round, batches))])[0]:
            checkpointer.end_step()
        self.journal_bytes = max(self.journal_bytes, int(world.sum([journal.size_bytes])[0]))
        checkpointer.end_stage(journal)
        self.write_seconds += time.perf_counter() - started

    def _run_plies(
        self,
        division: Division,
        shares: ByColor[Share],
        backend: Backend[Any, SparseBitset],
        journal: Journal,
    ) -> tuple[ByColor[Any], ByColor[Counter[int]], range]:
        """Return the positions that are not won, how many have each value, and the head starts."""
        world, counts, plies = self._world, by_color(lambda _: Counter[int]()), itertools.count()
        exchange, successors = Exchange(world, shares), self._successors

        def seeder(head_start: int) -> Seeder:
            lookups = partial(successors.lookup, self.draft.spool, head_start=head_start)
            return Seeder(world, division, shares, exchange, lookups)

        fixpoint: Fixpoint[Any, SparseBitset]
        if self._ending.metric.clock_plies:
            fixpoint = passes = Passes(division, backend, exchange, seeder)
            head_starts = passes.head_starts(lambda: max(world.allgather(successors.deepest_plies)))
        else:
            fixpoint, head_starts = Fixpoint(division, backend, exchange, seeder(0)), iter([0])
        looks_up_again = bool(self._ending.metric.clock_plies and self._ending.game.castling)
        replay = Replay(world, exchange, self.layout, self._checkpointer.old_journals())
        try:
            for head_start in head_starts:
                # `enumerate` would keep a ply's sets alive.
                for decided in fixpoint.plies(replay.plies(head_start)):
                    if (ply := next(plies)) == 0 and not looks_up_again:
                        successors.close()
                    world.on_all(partial(journal.append, decided, head_start))
                    for side, code, positions in [one[:3] for one in decided]:
                        counts[side].update(counted(self._ending, head_start, code, positions))
                    self.tracker.ply(ply, sum(one.positions for one in decided))
                    del decided
                    self._checkpointer.end_ply(was_replayed=not replay.is_over)
        finally:
            self.tracker.end_of_plies()
            successors.close()
        return fixpoint.unwon, counts, head_starts_for(self._ending, head_start)

    def _write_batches(
        self,
        stage: int,
        share: Share,
        backend: Backend[Any, SparseBitset],
        unwon: ByColor[Any],
        journal: Journal,
        head_starts: range,
    ) -> Iterator[None]:
        """Spool the slices that no earlier run did, and pause after each batch. Not collective."""
        lacking = by_color(lambda side: self.draft.spool.lacks(stage, side, share.own))
        for side, (number, batch) in itertools.product(SIDES, enumerate(journal.batches)):
            if (wanted := share.own[batch][lacking[side][batch]]).size:
                cells = backend.positions(unwon[side], batch)
                recall = partial(journal.recall, side, number)
                for values in values_of(self.layout, share.own[batch], cells, recall, head_starts):
                    if len(wanted) < len(cells):
                        values = values.only(np.isin(values.slices, wanted))
                    if len(values.slices):
                        self.draft.add(stage, side, *values)
                self.tracker.writing((side + batch.stop / len(share.own)) / len(SIDES))
                yield

    def _write_round(self, batches: Iterator[None]) -> bool:
        """Write for a while, and say whether there may be more. Not collective."""
        end = time.monotonic() + min(ROUND_SECONDS, self._job.settings.checkpoint_seconds)
        return any(time.monotonic() >= min(end, self._job.stop.deadline) for _ in batches)
