"""Nothing is removed unless it is proved useless, and nothing in the way makes a job hang."""

import errno
import os
import shutil
from unittest import mock

import pytest

from hyperboard.checksums.publication import read_sealed, write_sealed
from hyperboard.jobs.solving.progress import Log
from tests.faults.io_errors import READS, failing
from tests.helpers.endings import checkpoints_of, digest_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, command, refused, started

NAME = "KRvKN.4x4.dtm"
SHARDED = "--shard-above", "1"
AT_ONCE = "--time-limit", "0"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stop(folder, times, *options):
    prepare(NAME, folder, *options)
    for _ in range(times):
        call(*solving(NAME, folder, *AT_ONCE, *options), status=75)


@pytest.mark.parametrize("elsewhere", ["tables/kept.h5", "kept.h5"])
def test_the_shards_of_a_renamed_table_are_kept(elsewhere, tmp_path):
    folder = tmp_path / "tables"
    call(*solving(NAME, folder, *SHARDED))
    (folder / f"{NAME}.h5").rename(elsewhere)
    call(*solving(NAME, folder, *SHARDED))
    call(*solving(NAME, folder, *SHARDED, "--confirm"))
    (tmp_path / elsewhere).replace(folder / f"{NAME}.h5")
    call("verify", "--dir", folder)


@pytest.mark.parametrize("number", [errno.ESTALE, errno.EIO])
def test_a_passing_failure_to_read_loses_no_checkpoint_or_confirmation(number, tmp_path):
    begun = tmp_path / "begun"
    while not list(begun.glob("*.work/*.confirmation")):
        stop(begun, 1, "--confirm")
    stop(begun, 2, "--confirm")
    for which in range(1, 200):
        folder = shutil.copytree(begun, tmp_path / str(which))
        words = solving(NAME, folder, "--confirm", *AT_ONCE)
        before = checkpoints_of(NAME, folder)
        newest = {read_sealed(path)["layout"]: path for path in before}.values()
        with failing(READS, f"{NAME}.work", number, which) as calls:
            outcome = call(*words, status=None)
        assert outcome.status in (1, 75) and "Traceback" not in outcome.err
        assert "damaged" not in outcome.err and "is not used" not in outcome.err
        assert outcome.status == 75 or os.strerror(number) in outcome.err
        assert all(path.exists() and path.with_name("0.journal").exists() for path in newest)
        assert list(folder.glob("*.work/*.confirmation"))
        if len(calls) < which:
            break
    assert 10 < which < 199


@pytest.mark.parametrize("change", [{"version": 1000}, {"built_from": {}}])
def test_a_checkpoint_that_does_not_fit_is_kept_and_crowds_none_out(change, tmp_path):
    stop(tmp_path, 4)
    foreign = checkpoints_of(NAME, tmp_path)[-2:]
    for path in checkpoints_of(NAME, tmp_path):
        write_sealed(path, read_sealed(path) | change)
    stop(tmp_path, 2)
    assert all(path.exists() for path in foreign)
    assert "resuming after ply 1" in call(*solving(NAME, tmp_path)).err


def test_a_plain_solve_keeps_a_confirmation_and_the_users_files(tmp_path):
    while not list(tmp_path.glob("*.work/*.confirmation")):
        stop(tmp_path, 1, "--confirm")
    work = tmp_path / f"{NAME}.work"
    (work / "run-notes").mkdir()
    (work / "notes.tmp").touch()
    call(*solving(NAME, tmp_path))
    assert sorted(os.listdir(work)) == ["notes.tmp", "reversed.confirmation", "run-notes"]
    call(*solving(NAME, tmp_path, "--confirm"))
    assert sorted(os.listdir(work)) == ["notes.tmp", "run-notes"]


@pytest.mark.parametrize(
    ("suffix", "put", "cause"),
    [
        (".work", lambda path: path.symlink_to("nowhere"), "link to nowhere"),
        (".work", lambda path: path.symlink_to(path), "is a link to"),
        (".work", lambda path: path.write_text("mine"), "not a folder"),
        (".h5", lambda path: path.symlink_to("nowhere"), "link to nowhere"),
        (".h5", lambda path: path.mkdir(), "not a file"),
        (".h5", os.mkfifo, "not a file"),
    ],
)
def test_what_is_in_the_way_is_refused_before_anything_is_solved(suffix, put, cause, tmp_path):
    put(tmp_path / f"{NAME}{suffix}")
    assert cause in refused(*solving(NAME, tmp_path))
    assert os.listdir(tmp_path) == [f"{NAME}{suffix}"]


@pytest.mark.parametrize("options", [[], ["--checkpoint-every", "0"], SHARDED])
@pytest.mark.parametrize("moved", ["tables", f"tables/{NAME}.work"])
def test_a_folder_that_is_renamed_during_the_run_is_named(moved, options, tmp_path):
    folder = tmp_path / "tables"
    stop(folder, 2)

    def rename(_self, _ending, ply, _positions):
        if ply == 4:
            os.rename(moved, "aside")

    with mock.patch.object(Log, "ply", rename):
        outcome = call(*solving(NAME, folder, "--progress", "log", *options), status=1)
    assert f"{NAME}.work was moved during the run" in outcome.err.splitlines()[-1]
    os.rename("aside", moved)
    for lock in folder.glob("*.work/lock.*"):
        os.utime(lock, (0, 0))  # as its process lives on
    outcome = call(*solving(NAME, folder))
    assert "resuming" in outcome.err and digest_of(outcome) == right_digest(NAME)
    assert not litter(folder)


def test_all_ranks_end_with_one_line_when_the_work_folder_is_renamed(tmp_path):
    name, options = "KQvKR.dtc", ("--backend", "numpy", "--checkpoint-every", "0")
    prepare(name, tmp_path)
    with started(command(*solving(name, tmp_path, *options), ranks=2)) as job:
        job.wait_until(lambda: checkpoints_of(name, tmp_path))
        (tmp_path / f"{name}.work").rename("aside")
        log = job.finish(status=1).err
    assert log.count("hyperboard:") == 1 and "was moved during the run" in log
    assert list(tmp_path.glob("aside/run-*/*.checkpoint"))


@pytest.mark.parametrize("harm", ["no folder", "no shard", "cut shard"])
def test_a_table_without_its_shards_is_not_done(harm, tmp_path):
    call(*solving(NAME, tmp_path, *SHARDED))
    (shard,) = tmp_path.glob(f"{NAME}.*.shards/0.h5")
    if harm == "cut shard":
        shard.write_bytes(shard.read_bytes()[:-100])
    else:
        shutil.rmtree(shard.parent) if harm == "no folder" else shard.unlink()
    before, state = contents(tmp_path), "damaged" if harm == "cut shard" else "incomplete"
    assert call("status", "--dir", tmp_path, "--json").rows[-1]["state"] == state
    for words in (solving(NAME, tmp_path), ["manifest", "--dir", tmp_path]):
        outcome = call(*words, status=2)
        assert f"is {state}" in outcome.complaint() and "0.h5" in outcome.err and not outcome.out
    assert contents(tmp_path) == before
