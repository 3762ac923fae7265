"""One run of the fixpoint for one table under one layout, with its journal and checkpoints."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from hyperboard.checksums.digest import Digest
from hyperboard.jobs.solving import checkpoints
from hyperboard.jobs.solving.journal import Journal
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition, Stopped
from hyperboard.jobs.solving.work_folder import WorkFolder
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Partition
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.world import World, agreed
from hyperboard.solver.fixpoint import Fixpoint
from hyperboard.storage.folder import Folder
from hyperboard.storage.statistics import Census
from hyperboard.storage.writer import Batch

SMALLER_CACHE_BYTES = 32 << 20
WORTH_SAVING_SECONDS = 60  # this much unsaved work is saved before the table is written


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


class Run:
    """Everything here is collective. Use it as a context manager."""

    def __init__(self, job: Job, work: WorkFolder, layout_name: str) -> None:
        ending = work.ending
        self._job, self._world, self._ending, self._work = job, job.world, ending, work
        # A cache of its own, so that two runs that confirm each other share no data.
        self._folder = Folder(job.directory, SMALLER_CACHE_BYTES)
        self.built_from = job.world.on_all(
            lambda: {one.name: self._folder.table(one).header.digest for one in ending.smaller}
        )
        layout = Layout.choose(ending, layout_name, job.world.size)
        self._resumed = checkpoints.find_usable(
            job.world, work.path, layout, self.built_from, job.note
        )
        self.partition = Partition(layout, job.world.size)
        if self._resumed:
            job.note(f"{ending.name}: resuming after ply {self._resumed.ply}")
            self.partition = self._resumed.partition(ending, job.world.size)
        self.layout = self.partition.layout
        self._own = self.partition.owned(job.world.rank)
        self._run_folder = job.world.on_root(work.new_run_folder)
        path = checkpoints.journal_path(self._run_folder, job.world.rank)
        self._journal = job.world.on_all(lambda: Journal(path, self._own))
        self._ply = -1  # counting on through all stages
        self._saved_ply = self._resumed.ply if self._resumed else -1
        self._saved_at = time.monotonic()
        self.decided: Counter[tuple[int, int]] = Counter()  # (side, value) -> positions

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()
        self._folder.close()

    def solve(self) -> None:
        """Run the fixpoint to its end, or raise Stopped."""
        job, ending = self._job, self._ending
        folder = self._folder  # a cycle through `self` would keep this run's memory into the next
        table_of = cache(lambda men: folder.table(ending.with_men(men)))

        def smaller(men: str, side: int, squares: Sequence[Ints]) -> Codes:
            return table_of(men).values(men, side, squares)

        backend = job.settings.load_backend()(self.layout, self._world)
        self._fixpoint = Fixpoint(backend, smaller)
        known = self._resumed.plies(ending, self._own) if self._resumed else ()
        progress = job.progress if self._world.rank == 0 else Progress()
        try:
            for ply in self._fixpoint.plies(known):
                self._ply += 1
                self._world.on_all(partial(self._journal.append, self._ply, ply))
                counts = {(side, code): n for side, code, n, _ in ply.decided if n is not None}
                self.decided.update(counts)
                progress.ply(ending, ply.number, sum(counts.values()))
                del ply  # or its fronts would outlive their use
                job.stop.has_advanced |= self._ply > self._saved_ply
                self._save_after(job.settings.checkpoint_seconds)
                self.stop_if_asked()
        finally:
            progress.end_of_plies()
        self._folder.cache.clear()
        self._save_after(WORTH_SAVING_SECONDS)

    def _save_after(self, seconds: float) -> None:
        due = self._world.broadcast(time.monotonic() - self._saved_at >= seconds)
        if due and self._ply > self._saved_ply:
            checkpoints.save(
                self._world,
                self._run_folder,
                self._journal,
                self.layout,
                self.built_from,
                self._ply,
            )
            self._world.on_root(self._work.prune_runs)
            self._saved_ply, self._saved_at = self._ply, time.monotonic()

    def stop_if_asked(self) -> None:
        if reason := self._job.stop.reason(self._world):
            self._save_after(0)
            raise agreed(
                Stopped(
                    f"stopped by {reason}; {self._ending.name} is saved up to ply {self._saved_ply}"
                )
            )

    def batches(self) -> Iterator[Batch]:
        """Yield this rank's values, once, and note them for `summary`. Not collective."""
        layout = self.layout
        self._digest, self._census = Digest(self._ending), Census(self._ending, self.decided)
        recall = partial(self._journal.recall, slice_words=layout.slice_words)
        for side, slices, values in self._fixpoint.values(lambda side: partial(recall, side)):
            for number, cells in zip(slices.tolist(), values, strict=True):
                self._digest.add(side, number * layout.slice_cells, cells)
                self._census.add(side, number * layout.slice_cells, cells)
            yield side, slices, values

    def summary(self) -> tuple[str, dict[str, Any]]:
        """Return the digest and the statistics of what `batches` yielded."""
        return self._digest.finish(self._world), self._census.finish(self._world)
