"""A sound table is read, or at least never called damaged, whatever goes on around it."""

import errno
import io
import itertools
import os
import resource
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

import hyperboard
from hyperboard.checksums.digest import Digest
from hyperboard.game.material import Material
from hyperboard.game.metrics import METRICS
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import IncompleteTableError, MissingTableError, StorageError
from hyperboard.runtime.world import World
from hyperboard.storage import open_files
from hyperboard.storage.format import LIBVER, Header, Storage, palette_of
from hyperboard.storage.reader import Table
from tests.helpers.endings import solving
from tests.helpers.running import ROOT, call, calling, command, execute

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
PLAIN, SHARDED = "KRvK.5x4.dtm", "KQvKR.4x4.dtc"
MATE_IN_ONE = "k4/5/1K3/4R w"


@pytest.fixture
def folder():
    return Path(shutil.copytree(FIXTURES, "tables"))


def values_of(table):
    return [table.span(side, range(table.ending.cells)).tolist() for side in (0, 1)]


def right_values(name):
    with h5py.File(FIXTURES / f"{name}.h5", locking=False) as file:
        groups = file["white"], file["black"]
        return [group["palette"][:][group["values"][:]].tolist() for group in groups]


def write_table(path, ending, values, chunk_cells):
    """Write a sound file with any values."""
    storage = Storage(os.urandom(8).hex(), chunk_cells, (palette_of([*range(2, 300)]),) * 2)
    digest = Digest(ending)
    with h5py.File(path, "w", libver=LIBVER) as file:
        for side, name in enumerate(("white", "black")):
            codes = np.array(values[side], np.uint16)
            digest.add(side, 0, codes)
            stored = storage.encode(side, codes)
            options = {"chunks": (chunk_cells,), "shuffle": True, "compression": 1}
            file.create_dataset(f"{name}/values", data=stored, **options)
            chunks = enumerate(stored.reshape(-1, chunk_cells))
            checksums = [storage.checksum(side, *chunk) for chunk in chunks]
            file[f"{name}/checksums"] = np.array(checksums, np.uint64)
        Header(ending, storage, digest.finish(World()), {}, {}, {}, []).write(file)


@pytest.mark.parametrize("options", [{}, {"locking": False}, {"mode": "r+"}])
@pytest.mark.parametrize("h5py_first", [False, True])
def test_a_table_may_be_open_in_h5py_too(options, h5py_first, folder):
    path = folder / f"{PLAIN}.h5"
    path.chmod(0o644)
    with hyperboard.open_tablebase(folder, cache_bytes=0) as tablebase:
        assert h5py_first or tablebase.probe(MATE_IN_ONE).plies == 1
        with h5py.File(path, **options) as file:
            assert tablebase.probe(MATE_IN_ONE).plies == 1
            assert file["white/values"][:].all()
        assert tablebase.probe(MATE_IN_ONE).plies == 1


def test_a_relative_folder_outlasts_a_change_of_directory(folder, monkeypatch):
    with hyperboard.open_tablebase(folder) as tablebase, Table(folder / f"{SHARDED}.h5") as table:
        monkeypatch.chdir(folder)
        assert tablebase.probe(MATE_IN_ONE).plies == 1
        assert values_of(table) == right_values(SHARDED) and table.size_bytes


@pytest.mark.parametrize("options", [[], ["--shard-above", "1"]])
def test_a_table_that_confirm_replaces_is_read_on(options, tmp_path):
    words = solving(PLAIN, tmp_path, "--backend", "numpy", *options)
    call(*words)
    with Table(tmp_path / f"{PLAIN}.h5") as table:
        call(*words, "--confirm")
        assert Table(table.path).header.storage.token != table.header.storage.token
        assert values_of(table) == right_values(PLAIN)


def test_a_replacement_may_have_other_chunks_and_palettes_but_no_other_values(folder):
    path, values = folder / f"{PLAIN}.h5", right_values(PLAIN)
    same, changed, removed = (Table(path) for _ in range(3))
    for table in (same, changed, removed):
        table.close()  # or it would go on reading the file that it has open
    path.unlink()
    with pytest.raises(MissingTableError, match="no longer there"):
        removed.chunk(0, 0)
    write_table(path, same.ending, values, same.ending.cells)
    assert Table(path).chunk_cells != same.chunk_cells and values_of(same) == values
    same.close()
    write_table(path, same.ending, values[::-1], same.chunk_cells)
    with pytest.raises(StorageError, match="replaced by a different table"):
        changed.chunk(0, 0)


@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE])
@pytest.mark.parametrize("name", [PLAIN, SHARDED])
def test_a_failure_of_any_read_passes_or_is_named(name, number, monkeypatch):
    class FailingFile(io.FileIO):
        def readinto(self, buffer):
            if next(reads) in failing:
                raise OSError(number, os.strerror(number))
            return super().readinto(buffer)

    def read_ends(table=None):
        with table or Table(FIXTURES / f"{name}.h5") as table:
            return table.chunk(0, 0)[-1], table.chunk(1, table.chunks - 1)[-1]

    monkeypatch.setattr(open_files, "open", lambda path, *_, **__: FailingFile(path), raising=False)
    reads, failing = itertools.count(), ()
    right, table = read_ends(), Table(FIXTURES / f"{name}.h5")
    reads = itertools.count()
    read_ends()
    for first in range(next(reads)):
        reads, failing = itertools.count(), (first,)
        assert read_ends() == right
        reads, failing = itertools.count(), range(first, 10**6)
        with pytest.raises(StorageError, match=os.strerror(number).lower()):
            read_ends()
    with pytest.raises(StorageError):
        read_ends(table)
    failing = ()
    assert read_ends(table) == right


def test_a_missing_shard_makes_a_table_incomplete_until_it_is_back(folder):
    (shard,) = folder.glob("*.shards/1.h5")
    with Table(folder / f"{SHARDED}.h5") as table:
        shard.rename("away")
        with pytest.raises(IncompleteTableError, match=r"is incomplete: .*/1\.h5"):
            values_of(table)
        Path("away").rename(shard)
        assert values_of(table) == right_values(SHARDED)


def test_a_table_counts_the_cells_that_it_inflates():
    with Table(FIXTURES / f"{PLAIN}.h5") as table:
        stored = table.stored(1, 0)
        assert stored.flags.c_contiguous and table.inflated_cells == len(stored)
        assert table.palettes[1][stored].tolist() == right_values(PLAIN)[1][: len(stored)]
        assert table.value("KRk", 0, [6, 4, 15]) == table.value("KRk", 0, [6, 4, 15])
        assert table.inflated_cells == 2 * len(stored)


def probe_with_few_descriptors(materials):
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    tablebase = hyperboard.open_tablebase("tables", rules="giveaway", cache_bytes=0)

    def probe(men):
        return tablebase.probe_many(men, [range(len(men))], True, board="3x3").item()

    for _ in range(2):
        assert [probe(men) for men in materials] == list(range(2, 2 + len(materials)))
    with ExitStack() as others:

        def use_up_descriptors():
            with suppress(OSError):
                while True:
                    others.enter_context(open(os.devnull))

        use_up_descriptors()
        assert probe(materials[0]) == 2  # in place of files that it had open
        tablebase.close()
        use_up_descriptors()
        with pytest.raises(StorageError, match="too many open files"):
            probe(materials[0])
    assert probe(materials[0]) == 2


def test_145_endings_are_probed_with_64_descriptors():
    Path("tables").mkdir()
    game = Ending.from_name("KvK.3x3.giveaway.dtc").game
    sides = ["".join(men) for n in (1, 2) for men in itertools.product("KQRBN", repeat=n)]
    found = (Material.of(white + black.lower()).normalized for white in sides for black in sides)
    materials = list(dict.fromkeys(found))[:145]
    for code, material in enumerate(materials, 2):
        ending = Ending(game, material, METRICS["dtc"])
        write_table(f"tables/{ending.name}.h5", ending, [[code] * ending.cells] * 2, ending.cells)
    assert len(materials) == 145
    execute(calling(probe_with_few_descriptors, [material.men for material in materials]))


def test_a_program_may_end_with_tables_open():
    code = (
        f"import hyperboard; t = hyperboard.open_tablebase({str(FIXTURES)!r}); "
        f"print(t.probe({MATE_IN_ONE!r}).plies)"
    )
    outcome = execute(command(program=("-W", "error", "-c", code)))
    assert (outcome.out, outcome.err) == ("1\n", "")
