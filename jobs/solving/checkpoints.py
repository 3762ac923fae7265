"""Checkpoints. One is a small sealed file that says how much of the journal and the spool counts.

Every run has a folder of its own in the table's work folder. A resumed run replays the old journals
into new ones, so it may have any number of ranks, and never changes what it resumed from.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from hyperboard.checksums.publication import (
    TOKEN,
    entries,
    read_sealed,
    storing,
    sync,
    write_sealed,
)
from hyperboard.jobs.solving import journal, journal_version_1
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.errors import DamagedWorkError
from hyperboard.runtime.world import World
from hyperboard.storage.draft import Draft

IDENTITY = "version", "ending", "built_from", "layout"  # the fields that say which work it saves
JOURNALS_LINK = "journals"  # in a run's folder, if they lie elsewhere


def version_for(ending: Ending) -> int:
    """In version 3, a journal's later passes have only the positions that fall."""
    return 3 if ending.metric.clock_plies else 2


def journal_path(run_folder: Path, rank: int) -> Path:
    link = run_folder / JOURNALS_LINK
    with storing(link, "read"):
        return (link.readlink() if link.is_symlink() else run_folder) / f"{rank}.journal"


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
    # In version 1 the journals have all stages, and nothing has been written.
    stage: int | None = None
    first_ply: int = 0  # of that stage
    draft: dict[str, Any] = field(default_factory=dict)

    def layout_of(self, ending: Ending) -> Layout:
        return Layout.led_by_first(ending, self.layout, self.leading)

    def records(
        self, world: World, layout: Layout, stage: int | None
    ) -> list[Iterator[journal.JournalRecord]]:
        """Return this rank's share of the journals of a stage, or of all, each by ply."""
        read = journal.read if self.version > 1 else partial(journal_version_1.read, stage=stage)
        sizes = list(enumerate(self.journal_bytes))[world.rank :: world.size]
        return [read(journal_path(self.path.parent, n), size, layout) for n, size in sizes if size]

    def damage(self, world: World, ending: Ending) -> Path | None:
        """Read all that it counts on, and return a file that is damaged. Collective."""

        def check() -> Path | None:
            layout = self.layout_of(ending)
            try:
                for records in self.records(world, layout, None):
                    for _ in records:
                        pass
                with Draft(world, layout, self.path.parent, 1, self.draft) as draft:
                    draft.spool.check_share()
            except DamagedWorkError as error:
                return Path(error.args[0])
            return None

        return min(world.union(filter(None, [world.on_all(check)])), default=None)

    def without_journals(self) -> "Checkpoint":
        """Return one that begins its stage again, but keeps all that has been written."""
        path = path_for(self.path.parent, self.first_ply, sum(dict(self.draft["written"]).values()))
        return replace(self, path=path, ply=self.first_ply, journal_bytes=[])

    def save(self) -> None:
        fields = asdict(self)
        del fields["path"]
        with storing(self.path):
            sync(self.path.parent)
            write_sealed(self.path, fields)
            sync(self.path.parent.parent)


def path_for(run_folder: Path, ply: int, written_slices: int) -> Path:
    return run_folder / f"{ply:07}-{written_slices:09}.checkpoint"


def spool_folders(path: Path, fields: dict[str, Any]) -> list[Path]:
    """Return the runs whose written chunks a checkpoint counts on."""
    return [path.parent.with_name(run) for run in fields.get("draft", {}).get("runs", [])]


def run_folders(work_folder: Path) -> list[Path]:
    return entries(work_folder, f"run-{TOKEN}")


def saved(work_folder: Path) -> list[tuple[Path, Any]]:
    """Return each checkpoint file, the most advanced first, and its fields or None if damaged."""
    pattern = r"[0-9]+(-[0-9]+)?\.checkpoint"  # version 1 has the ply alone
    paths = [path for run in run_folders(work_folder) for path in entries(run, pattern)]
    paths.sort(key=lambda path: ("-" in path.name, path.name), reverse=True)
    return [(path, read_sealed(path)) for path in paths]


def newest_ply(work_folder: Path) -> int | None:
    """Return how far the most advanced checkpoint has got, without reading its journals."""
    found = (int(path.stem.split("-")[0]) for path, fields in saved(work_folder) if fields)
    return next(found, None)


def find_usable(
    world: World,
    work_folder: Path,
    layout: Layout,
    built_from: dict[str, str],
    warn: Callable[[str], None],
) -> list[Checkpoint]:
    """Return the most advanced checkpoint that fits, and then one of version 1. Collective.

    The latter may know stages that the former has not reached. Those that are passed over are
    named. Only those that were read and found damaged are removed, and what they have written
    outlives their journals.
    """
    ending, usable = layout.ending, list[Checkpoint]()
    for path, fields in world.on_root(lambda: saved(work_folder)):
        damage = misfit = rest = None
        if usable and not (
            fields
            and fields["version"] < usable[-1].version
            and fields["leading"] == usable[0].leading
        ):
            continue
        if fields is None:
            damage = "it does not match its checksum"
        elif fields["version"] not in (1, version_for(ending)):
            misfit = "another release made it"
        elif (found := Checkpoint(path, **fields)).layout != layout.name:
            continue
        elif (found.ending, found.built_from) != (ending.name, built_from):
            misfit = "it was made from other tables"
        elif damaged := found.damage(world, ending):
            damage = f"{damaged} is damaged"
            if damaged.suffix == ".journal" and found.draft.get("written"):
                rest = found.without_journals()
        else:
            usable.append(found)
            continue
        warn(f"checkpoint {path} is not used: {damage or misfit}")
        if rest:
            world.on_root(rest.save)
        if damage and not (rest and rest.path == path):
            world.on_root(partial(path.unlink, missing_ok=True))
        if rest:
            return find_usable(world, work_folder, layout, built_from, warn)
    return usable
