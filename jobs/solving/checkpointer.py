"""A run's folder: what it resumes from, when it saves a checkpoint, and when it stops at one."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from hyperboard.checksums.publication import entries, new_token, storing, sync
from hyperboard.jobs.solving import checkpoints
from hyperboard.jobs.solving.job import Job
from hyperboard.jobs.solving.journal import Journal, JournalRecord, waiting_entries
from hyperboard.jobs.solving.stop_condition import Stopped
from hyperboard.jobs.solving.work_folder import WorkFolder
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Division
from hyperboard.layouts.share import Share
from hyperboard.runtime.errors import StorageError
from hyperboard.runtime.world import agreed
from hyperboard.storage.draft import Draft

WORTH_SAVING_SECONDS = 60  # this much unsaved work is saved when a stage is solved, or written


class Checkpointer:
    """It keeps the draft and the journal, and is told of each step. Everything is collective."""

    def __init__(self, job: Job, work: WorkFolder, scheme: str, built_from: dict[str, str]) -> None:
        world, ending, settings = job.world, work.ending, job.settings
        self._job, self._world, self._work, self._built_from = job, world, work, built_from
        self.layout = Layout.choose(ending, scheme, world.size)
        self._resumed = checkpoints.find_usable(world, work.path, self.layout, built_from, job.note)
        saved = {"token": world.broadcast(new_token())}
        for found in self._resumed[:1]:
            job.note(f"{ending.name}: resuming after ply {found.ply}")
            self.layout, saved = found.layout_of(ending), found.draft or saved
        self._folder = world.on_root(partial(work.new_run_folder, settings.journal_directory))
        self.draft = Draft(world, self.layout, self._folder, settings.compression, saved)
        self._ply = self._saved_ply = -1  # counting on through all stages
        for found in self._resumed[:1]:
            if found.stage is not None:
                self._saved_ply = found.ply
                self._ply = found.ply if self.draft.is_written(found.stage) else found.first_ply - 1
        self._journal: Journal | None = None
        self._saved_at, self._has_news = time.monotonic(), False

    def close(self) -> None:
        """Not collective."""
        self.draft.spool.close()
        if self._journal:
            with suppress(StorageError):  # whatever counts was flushed
                self._journal.close()

    def begin_stage(self, division: Division, share: Share) -> Journal:
        self._stage, self._first_ply = division.stage, self._ply + 1
        waiting = waiting_entries(division) * len(share.own) * self.layout.slice_words
        rank = self._world.rank
        self._journal = self._world.on_all(
            lambda: Journal(checkpoints.journal_path(self._folder, rank), share, waiting)
        )
        return self._journal

    def old_journals(self) -> list[Iterator[JournalRecord]]:
        """Return this rank's share of what a checkpoint knows of the stage."""
        for found in self._resumed:
            if found.stage in (self._stage, None):
                return self._world.on_all(
                    partial(found.records, self._world, self.layout, self._stage)
                )
        return []

    def end_ply(self, was_replayed: bool) -> None:
        self._ply += 1
        self.end_step(self._ply > self._saved_ply and not was_replayed)

    def end_step(self, is_new: bool = True) -> None:
        """Save if that is due, and raise Stopped if that is asked for."""
        self._has_news |= is_new
        self._job.stop.has_advanced |= is_new
        self.save_after(self._job.settings.checkpoint_seconds)
        if reason := self._job.stop.reason(self._world):
            self.save_after(0)
            ply = max([self._saved_ply, *(found.ply for found in self._resumed[:1])])
            saved = f"{self._work.ending.name} is saved up to ply {ply}"
            raise agreed(Stopped(f"stopped by {reason}; {saved}"))

    def end_stage(self, journal: Journal) -> None:
        """Commit a written stage. Its journal goes, once no checkpoint of this run needs it."""
        self.draft.commit(self._stage)
        needing = self._world.on_root(lambda: entries(self._folder, r".*\.checkpoint"))
        self._journal, self._has_news, self._first_ply = None, True, self._ply + 1
        self.save_after(0 if needing or self._resumed else WORTH_SAVING_SECONDS)

        def remove_checkpoints() -> None:
            for path in set(needing) - {self._path()}:
                with storing(path):
                    path.unlink(missing_ok=True)
                    sync(self._folder)  # before the next stage's journal takes the same name

        self._world.on_root(remove_checkpoints)
        self._world.on_all(journal.remove)
        self._job.stop.has_advanced = True
        self.end_step(is_new=False)

    def _path(self) -> Path:
        return checkpoints.path_for(self._folder, self._ply, self.draft.written.total())

    def save_after(self, seconds: float = WORTH_SAVING_SECONDS) -> None:
        """Save what is new, if the last checkpoint is this old."""
        world, journal = self._world, self._journal
        if not self._has_news or not world.broadcast(time.monotonic() - self._saved_at >= seconds):
            return
        if journal:
            world.on_all(journal.sync)
            if self._stage in self.draft.written:
                self.draft.commit(self._stage)
        checkpoint = checkpoints.Checkpoint(
            self._path(),
            checkpoints.version_for(self._work.ending),
            self._work.ending.name,
            self._built_from,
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
