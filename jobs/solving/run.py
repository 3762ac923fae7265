"""One run for one table under one layout: stage by stage, it solves and writes, and can stop."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from hyperboard.checksums.errors import StorageError
from hyperboard.checksums.publication import entries, new_token, storing
from hyperboard.game.men import SIDES, ByColor, by_color
from hyperboard.game.values import plies_of
from hyperboard.jobs.solving import checkpoints
from hyperboard.jobs.solving.journal import Journal, JournalRecord
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition, Stopped
from hyperboard.jobs.solving.successors import SuccessorValues
from hyperboard.jobs.solving.work_folder import WorkFolder
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Division
from hyperboard.layouts.share import Share
from hyperboard.runtime.world import World, agreed
from hyperboard.solver.backends.interface import Backend
from hyperboard.solver.compiled import kernels as solver_kernels
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.fixpoint import Fixpoint, WonLost
from hyperboard.solver.moves import shares_of
from hyperboard.solver.seeds import Seeder
from hyperboard.solver.sparse import SparseBitset
from hyperboard.solver.values import fill_values
from hyperboard.storage.compiled import kernels as storage_kernels
from hyperboard.storage.draft import Draft

WORTH_SAVING_SECONDS = 60  # this much unsaved work is saved when a stage is solved, or written
ROUND_SECONDS = 2  # ranks write for this long before they ask whether to stop


@dataclass(frozen=True)
class Job:
    """What all tables of a job share."""

    world: World
    directory: Path
    settings: Settings
    stop: StopCondition
    progress: Progress

    def note(self, text: str) -> None:
        if self.world.rank == 0:
            self.progress.note(text)


def load_kernels(settings: Settings) -> None:
    """Load all that a run needs, and compile it the first time."""
    settings.load_backend()
    _ = solver_kernels.entries, storage_kernels.gather


class Run:
    """Everything here is collective. Use it as a context manager."""

    def __init__(self, job: Job, work: WorkFolder, scheme: str) -> None:
        world, ending, settings = job.world, work.ending, job.settings
        self._job, self._world, self._ending, self._work = job, world, ending, work
        self._successors = SuccessorValues(job.directory, ending)
        self.built_from = world.on_all(self._successors.digests)
        self.layout = Layout.choose(ending, scheme, world.size)
        self._resumed = checkpoints.find_usable(
            world, work.path, self.layout, self.built_from, job.note
        )
        self._ply = self._saved_ply = -1  # counting on through all stages
        saved = {"token": world.broadcast(new_token())}
        for found in self._resumed[:1]:
            job.note(f"{ending.name}: resuming after ply {found.ply}")
            self.layout, saved = found.layout_of(ending), found.draft or saved
            if found.stage is not None:
                self._ply, self._saved_ply = found.first_ply - 1, found.ply
        self._folder = world.on_root(partial(work.new_run_folder, settings.journal_directory))
        self.draft = Draft(world, self.layout, self._folder, settings.compression, saved)
        self._journal: Journal | None = None
        self._saved_at, self._has_news = time.monotonic(), False
        self._is_replaying = False
        self.write_seconds, self.journal_bytes = 0.0, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack, suppress(StorageError):  # whatever counts was flushed
            for part in filter(None, [self._successors, self.draft.spool, self._journal]):
                stack.callback(part.close)

    def solve(self) -> None:
        """Solve all stages and spool their values, or raise Stopped."""
        for stage in self._ending.stages:
            self._stage = stage
            if not self.draft.is_written(self._stage):
                self._solve_stage()

    def _solve_stage(self) -> None:
        world, self._first_ply = self._world, self._ply + 1
        division = Division(self.layout, self._stage, world.size)
        shares = shares_of(division, world.rank)
        path = checkpoints.journal_path(self._folder, world.rank)
        self._journal = journal = world.on_all(lambda: Journal(path, shares.white))
        backend = self._job.settings.load_backend()(shares)
        unwon, decided = self._run_plies(division, shares, backend, journal)
        self.journal_bytes = max(self.journal_bytes, int(world.sum([journal.size_bytes])[0]))
        self._save_after(WORTH_SAVING_SECONDS)

        started = time.perf_counter()
        self.draft.begin(self._stage, decided)
        batches = self._write_batches(shares.white, backend, unwon, journal)
        while world.sum([world.on_all(partial(self._write_round, batches))])[0]:
            self._note_progress()
        self.draft.commit(self._stage)
        self._drop_journal(journal)
        self.write_seconds += time.perf_counter() - started

    def _run_plies(
        self,
        division: Division,
        shares: ByColor[Share],
        backend: Backend[Any, SparseBitset],
        journal: Journal,
    ) -> tuple[ByColor[Any], ByColor[Counter[int]]]:
        """Return the positions that are not won, and how many have each value."""
        world, counts = self._world, by_color(lambda _: Counter[int]())
        exchange = Exchange(world, shares)
        look_up = partial(self._successors.look_up, self.draft.spool)
        seeder = Seeder(world, division, shares, exchange, look_up)
        fixpoint = Fixpoint(division, backend, exchange, seeder)
        progress = self._job.progress if world.rank == 0 else Progress()
        try:
            for decided in fixpoint.plies(self._known_plies(exchange)):
                self._ply += 1
                if self._ply == self._first_ply:
                    self._successors.close()
                world.on_all(partial(journal.append, decided))
                for one in range(len(decided)):
                    counts[decided[one].side][decided[one].code] = decided[one].positions
                positions = sum(one.positions for one in decided)
                progress.ply(self._ending, self._ply - self._first_ply, positions)
                del decided  # or its sets would outlive their use
                self._note_progress(self._ply > self._saved_ply and not self._is_replaying)
        finally:
            progress.end_of_plies()
        return fixpoint.unwon, counts

    def _known_plies(self, exchange: Exchange) -> Iterator[ByColor[WonLost[SparseBitset]]]:
        """Yield what a checkpoint knows of this stage."""
        world, layout = self._world, self.layout
        found = next((one for one in self._resumed if one.stage in (self._stage, None)), None)
        journals = found.records(world, layout, self._stage) if found else []
        heads = world.on_all(lambda: [next(records, None) for records in journals])

        def take(ply: int) -> list[JournalRecord]:
            taken = []
            for number, records in enumerate(journals):
                while (head := heads[number]) and plies_of(head.code) == ply:
                    taken.append(head)
                    heads[number] = next(records, None)
            return taken

        def dealt(side: int, is_won: bool) -> SparseBitset:
            blocks = [one.runs for one in taken if (one.side, one.code % 2) == (side, is_won)]
            return SparseBitset(side, side, exchange.deal(blocks, layout, side))

        for ply in itertools.count():
            self._is_replaying = bool(world.sum([any(heads)])[0])
            if not self._is_replaying:
                return
            taken = world.on_all(partial(take, ply))
            yield by_color(lambda side: WonLost(dealt(side, True), dealt(side, False)))

    def _write_batches(
        self,
        share: Share,
        backend: Backend[Any, SparseBitset],
        unwon: ByColor[Any],
        journal: Journal,
    ) -> Iterator[None]:
        """Spool this rank's slices, and pause after each batch. Not collective."""
        todo = itertools.product(SIDES, enumerate(journal.batches))
        lacking = by_color(lambda side: self.draft.spool.lacks(self._stage, side, share.own))
        for side, (number, batch) in todo:
            if (wanted := share.own[batch][lacking[side][batch]]).size:
                cells = backend.positions(unwon[side], batch)
                for slices, codes, legal in fill_values(
                    self.layout, share.own[batch], cells, journal.recall(side, number)
                ):
                    kept = slice(None) if len(wanted) == len(cells) else np.isin(slices, wanted)
                    if len(slices[kept]):
                        self.draft.add(self._stage, side, slices[kept], codes[kept], legal[kept])
                yield

    def _write_round(self, batches: Iterator[None]) -> bool:
        """Write for a while, and say whether there may be more. Not collective."""
        end = time.monotonic() + min(ROUND_SECONDS, self._job.settings.checkpoint_seconds)
        return any(time.monotonic() >= min(end, self._job.stop.deadline) for _ in batches)

    def _drop_journal(self, journal: Journal) -> None:
        """Remove a written stage's journal, once no checkpoint of this run needs it."""
        needing = self._world.on_root(lambda: entries(self._folder, r".*\.checkpoint"))
        self._journal, self._has_news, self._first_ply = None, True, self._ply + 1
        self._job.stop.has_advanced = True
        self._save_after(0 if needing or self._resumed else WORTH_SAVING_SECONDS)

        def remove_checkpoints() -> None:
            for path in set(needing) - {self._checkpoint_path()}:
                with storing(path):
                    path.unlink(missing_ok=True)

        self._world.on_root(remove_checkpoints)
        self._world.on_all(journal.remove)

    def _note_progress(self, is_new: bool = True) -> None:
        """Save if that is due, and stop if that is asked for."""
        self._has_news |= is_new
        self._job.stop.has_advanced |= is_new
        self._save_after(self._job.settings.checkpoint_seconds)
        if reason := self._job.stop.reason(self._world):
            self._save_after(0)
            ply = max([self._saved_ply, *(found.ply for found in self._resumed[:1])])
            saved = f"{self._ending.name} is saved up to ply {ply}"
            raise agreed(Stopped(f"stopped by {reason}; {saved}"))

    def _checkpoint_path(self) -> Path:
        return checkpoints.path_for(self._folder, self._ply, self.draft.written.total())

    def _save_after(self, seconds: float) -> None:
        world, journal = self._world, self._journal
        if not self._has_news or not world.broadcast(time.monotonic() - self._saved_at >= seconds):
            return
        if journal:
            world.on_all(journal.sync)
            if self._stage in self.draft.written:
                self.draft.commit(self._stage)
        checkpoint = checkpoints.Checkpoint(
            self._checkpoint_path(),
            checkpoints.CHECKPOINT_VERSION,
            self._ending.name,
            self.built_from,
            self.layout.name,
            len(self.layout.leading),
            self._ply,
            world.gather(journal.size_bytes if journal else 0),
            self._stage,
            self._first_ply,
            self.draft.state(),
        )
        world.on_root(checkpoint.save)
        world.on_root(self._work.prune_runs)
        self._saved_ply, self._saved_at, self._has_news = self._ply, time.monotonic(), False
