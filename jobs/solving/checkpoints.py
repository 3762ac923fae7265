"""Checkpoints. One is a small sealed file that says how much of each rank's journal counts.

Every run has a folder of its own in the table's work folder. A resumed run reads the old journals
and writes new ones, so it may have any number of ranks, and never changes what it resumed from.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hyperboard.checksums.errors import StorageError
from hyperboard.checksums.publication import (
    TOKEN,
    entries,
    read_sealed,
    storing,
    sync,
    write_sealed,
)
from hyperboard.jobs.solving.journal import Journal, JournalRecord, sound_records
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Partition
from hyperboard.runtime.arrays import Ints, distinct, starts_of
from hyperboard.runtime.world import World
from hyperboard.solver.fixpoint import outcomes
from hyperboard.solver.primitives import Runs, joined

CHECKPOINT_VERSION = 1
IDENTITY = "version", "ending", "built_from", "layout"  # the fields that say which work it saves


def journal_path(run_folder: Path, rank: int) -> Path:
    return run_folder / f"{rank}.journal"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    version: int
    ending: str
    built_from: dict[str, str]
    layout: str
    leading: int
    ply: int  # the last that is complete, counting on through all stages
    journal_bytes: list[int]  # [rank]

    def partition(self, ending: Ending, ranks: int | None = None) -> Partition:
        layout = Layout(ending, self.layout, self.leading)
        return Partition(layout, ranks or len(self.journal_bytes))

    def _writers(self, ending: Ending, own: Ints) -> list[int]:
        """Return the ranks whose journals have these slices."""
        return distinct(self.partition(ending).owner(own)).tolist()  # type: ignore[no-any-return]

    def _records(self, writer: int) -> Iterator[JournalRecord]:
        end, path = 0, journal_path(self.path.parent, writer)
        records = sound_records(path)
        while end < self.journal_bytes[writer]:
            if (record := next(records, None)) is None:
                raise StorageError(f"{path} is damaged")
            yield record
            end = record.end

    def _is_whole(self, writer: int) -> bool:
        ends = (record.end for record in sound_records(journal_path(self.path.parent, writer)))
        return any(end >= self.journal_bytes[writer] for end in itertools.chain([0], ends))

    def damage(self, world: World) -> str | None:
        """Read all journals, and name one that is damaged. Collective."""
        writers = range(world.rank, len(self.journal_bytes), world.size)
        own = world.on_all(lambda: [writer for writer in writers if not self._is_whole(writer)])
        damaged = list(itertools.chain(*world.allgather(own)))
        return f"{journal_path(self.path.parent, damaged[0])} is damaged" if damaged else None

    def plies(self, ending: Ending, own: Ints) -> Iterator[list[Runs]]:
        """Yield what each ply decided in these slices."""
        readers = [self._records(writer) for writer in self._writers(ending, own)]
        heads = [next(reader, None) for reader in readers]

        def taken(step: int, side: int, code: int) -> Iterator[JournalRecord]:
            for index, head in enumerate(heads):
                if head and (head.step, head.side, head.code % 2) == (step, side, code % 2):
                    heads[index] = next(readers[index], None)
                    yield head

        for step in range(self.ply + 1):
            found = ([record.runs for record in taken(step, *one)] for one in outcomes(0))
            yield [_in_slots(own, joined(parts)) for parts in found]


def _in_slots(own: Ints, runs: Runs) -> Runs:
    """Keep the runs of our own slices, in order, and number them by slot."""
    kept = np.flatnonzero(np.isin(runs.slots, own))
    kept = kept[np.argsort(runs.slots[kept])]
    starts = starts_of(runs.counts)
    spans = [slice(starts[run], starts[run + 1]) for run in kept] or [slice(0)]
    return Runs(
        np.searchsorted(own, runs.slots[kept]),
        runs.counts[kept],
        np.concatenate([runs.words[span] for span in spans]),
        np.concatenate([runs.bits[span] for span in spans]),
    )


def run_folders(work_folder: Path) -> list[Path]:
    return entries(work_folder, f"run-{TOKEN}")


def saved(work_folder: Path) -> list[tuple[Path, Any]]:
    """Return each checkpoint file, the most advanced first, and its fields or None if damaged."""
    paths = [p for run in run_folders(work_folder) for p in entries(run, r"[0-9]+\.checkpoint")]
    paths.sort(key=lambda path: path.name, reverse=True)
    return [(path, read_sealed(path)) for path in paths]


def newest_ply(work_folder: Path) -> int | None:
    """Return how far the most advanced checkpoint has got, without reading its journals."""
    return next((int(path.stem) for path, fields in saved(work_folder) if fields), None)


def find_usable(
    world: World,
    work_folder: Path,
    layout: Layout,
    built_from: dict[str, str],
    warn: Callable[[str], None],
) -> Checkpoint | None:
    """Return the most advanced checkpoint that fits. Collective.

    Those that are passed over are named. Only those that were read and found damaged are removed.
    """
    ending = layout.ending
    for path, fields in world.on_root(lambda: saved(work_folder)):
        damage = misfit = None
        if fields is None:
            damage = "it does not match its checksum"
        elif fields["version"] != CHECKPOINT_VERSION:
            misfit = "another release made it"
        elif (found := Checkpoint(path, **fields)).layout != layout.name:
            continue
        elif (found.ending, found.built_from) != (ending.name, built_from):
            misfit = "it was made from other tables"
        elif not (damage := found.damage(world)):
            return found
        warn(f"checkpoint {path} is not used: {damage or misfit}")
        if damage:
            world.on_root(partial(path.unlink, missing_ok=True))
    return None


def save(
    world: World,
    run_folder: Path,
    journal: Journal,
    layout: Layout,
    built_from: dict[str, str],
    ply: int,
) -> None:
    """JournalRecord that the journals are complete up to this ply. Collective."""
    world.on_all(journal.sync)
    sizes = world.gather(journal.size_bytes)

    def record() -> None:
        path = run_folder / f"{ply:07}.checkpoint"
        ending = layout.ending.name
        fields = asdict(
            Checkpoint(
                path,
                CHECKPOINT_VERSION,
                ending,
                built_from,
                layout.name,
                layout.leading,
                ply,
                sizes,
            )
        )
        del fields["path"]
        with storing(path):
            sync(run_folder)
            write_sealed(path, fields)
            sync(run_folder.parent)

    world.on_root(record)
