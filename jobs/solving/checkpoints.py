"""Checkpoints. One is a small sealed file that says how much of each rank's journal counts.

Every run has a folder of its own in the table's work folder. A resumed run reads the old journals
and writes new ones, so it may have any number of ranks, and never changes what it resumed from.
"""

import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hyperboard.checksums.errors import StorageError
from hyperboard.checksums.publication import read_sealed, sync, write_sealed
from hyperboard.jobs.solving.journal import Journal, JournalRecord, sound_records
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Partition
from hyperboard.runtime.arrays import Ints, distinct, starts_of
from hyperboard.runtime.world import World
from hyperboard.solver.fixpoint import outcomes
from hyperboard.solver.primitives import Runs, joined

CHECKPOINT_VERSION = 1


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

    def damage(self, world: World, ending: Ending) -> str | None:
        """Read all journals, and name one that is damaged. Collective."""
        found = None
        try:
            for writer in range(world.rank, len(self.journal_bytes), world.size):
                for _ in self._records(writer):
                    pass
        except StorageError as error:
            found = str(error)
        return next(filter(None, world.allgather(found)), None)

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


def _files(work_folder: Path) -> list[Path]:
    """Return the checkpoint files, the most advanced first."""
    return sorted(work_folder.glob("run-*/*.checkpoint"), key=lambda path: path.name, reverse=True)


def _read(path: Path) -> Checkpoint | None:
    fields = read_sealed(path)
    return (
        Checkpoint(path, **fields) if fields and fields["version"] == CHECKPOINT_VERSION else None
    )


def newest(work_folder: Path) -> Checkpoint | None:
    """Return the most advanced checkpoint, without reading its journals."""
    return next(filter(None, map(_read, _files(work_folder))), None)


def find_usable(
    world: World,
    work_folder: Path,
    layout: Layout,
    built_from: dict[str, str],
    warn: Callable[[str], None],
) -> Checkpoint | None:
    """Return the most advanced sound checkpoint, and name and remove those that are not.

    Collective.
    """
    ending = layout.ending
    for path, found in world.on_root(lambda: [(p, _read(p)) for p in _files(work_folder)]):
        if found and found.layout != layout.name:
            continue
        if found is None:
            problem: str | None = "it does not match its checksum"
        elif (found.ending, found.built_from) != (ending.name, built_from):
            problem = "it was made from other tables"
        else:
            problem = found.damage(world, ending)
        if problem is None:
            return found
        warn(f"checkpoint {path} is not used: {problem}")
        world.on_root(path.unlink)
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
        sync(run_folder)
        write_sealed(path, fields)
        sync(run_folder.parent)
        prune(run_folder.parent)

    world.on_root(record)


def prune(work_folder: Path) -> None:
    """Remove drafts, and all runs but those that have a layout's two newest checkpoints."""
    kept: set[Path] = set()
    readable = sorted(filter(None, map(_read, _files(work_folder))), key=lambda one: one.layout)
    for _, checkpoints in itertools.groupby(readable, lambda one: one.layout):
        kept.update(checkpoint.path.parent for checkpoint in itertools.islice(checkpoints, 2))
    for folder in set(work_folder.glob("run-*")) - kept:
        shutil.rmtree(folder, ignore_errors=True)
    for path in itertools.chain(work_folder.glob("*.tmp"), work_folder.glob("run-*/*.tmp")):
        path.unlink(missing_ok=True)
