"""Jobs that share a folder."""

import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from hyperboard.checksums import locks
from hyperboard.checksums import publication as publish
from hyperboard.cli import main
from hyperboard.jobs.solving import table as making
from hyperboard.runtime.world import World
from hyperboard.storage.integrity import check_bytes
from hyperboard.storage.reader import Table
from tests.helpers.endings import digest_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, calling, command, execute, started

NAME = "KRvKN.4x4.dtc"


def race(number, words):
    import hyperboard.commands.solve  # noqa: F401  (so that all are ready at the start)

    Path(f"ready{number}").touch()
    while not Path("go").exists():
        time.sleep(0.02)
    raise SystemExit(main(words))


def test_eight_racing_jobs_leave_one_good_copy_of_each_table(tmp_path):
    folder, read = tmp_path / "tables", set()

    def read_whatever_is_there():
        for path in set(folder.glob("*.h5")) - read:
            with Table(path) as table:
                check_bytes(World(), table)
            read.add(path)

    with ExitStack() as stack:
        jobs = []
        for number, material in enumerate(["KRBvKN", "KRBvKN", "KRNvKB", "KRvKBN"] * 2):
            words = ["solve", material, "--board", "4x4", "--backend", "numpy", "--json"]
            words += ["--shard-above", "1"] * (number % 3 == 0)
            jobs.append(stack.enter_context(started(calling(race, number, words))))
        jobs[0].wait_until(lambda: len(list(tmp_path.glob("ready*"))) == 8)
        (tmp_path / "go").touch()
        while any(job.process.poll() is None for job in jobs):
            read_whatever_is_there()
            time.sleep(0.02)
        rows = [row for job in jobs for row in job.finish().rows]
    solves = Counter(row["material"] for row in rows if not row["reused"])
    assert solves == {row["material"]: 1 for row in rows}
    assert all(row["digest"] == right_digest(f"{row['material']}.4x4.dtc") for row in rows)
    assert len(list(folder.glob("*.h5"))) == len(solves) and read
    assert not litter(folder)
    call("verify", "--dir", folder)


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    inside = threading.Lock()

    def take_turns(_):
        turns = 0
        while turns < 40:
            if (lock := locks.Lock(tmp_path / "work")).acquire():
                assert inside.acquire(blocking=False)
                time.sleep(0.0002)
                inside.release()
                lock.release()
                turns += 1
            time.sleep(0.0005)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(take_turns, range(4)))
    assert locks.holder(tmp_path / "work") is None


def test_a_job_waits_for_a_live_holder_and_can_be_stopped_meanwhile(tmp_path):
    prepare(NAME, tmp_path)
    lock = locks.Lock(tmp_path / f"{NAME}.work")
    assert lock.acquire()
    outcome = call(*solving(NAME, tmp_path, "--time-limit", "0"), status=75)
    assert f"waiting for process {os.getpid()}" in outcome.err
    lock.release()
    assert digest_of(call(*solving(NAME, tmp_path))) == right_digest(NAME)


def test_the_lock_of_a_job_on_another_node_is_taken_over_when_its_heart_stops(tmp_path):
    prepare(NAME, tmp_path)
    path = tmp_path / f"{NAME}.work" / "lock.1"
    path.parent.mkdir()
    path.write_text('{"host": "node7", "pid": 1, "space": "another kernel"}')
    assert locks.holder(path.parent) == "process 1 on node7"
    os.utime(path, (time.time() - locks.STALE_SECONDS - 1,) * 2)
    assert digest_of(call(*solving(NAME, tmp_path))) == right_digest(NAME)
    assert not litter(tmp_path)


def test_a_live_holders_heart_beats(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "HEARTBEAT_SECONDS", 0.01)
    lock = locks.Lock(tmp_path / "work")
    assert lock.acquire()
    os.utime(tmp_path / "work" / "lock.1", (0, 0))
    while not (tmp_path / "work" / "lock.1").stat().st_mtime:
        time.sleep(0.01)
    assert not locks.Lock(tmp_path / "work").acquire()
    lock.release()


def test_a_stalled_job_that_lost_its_lock_leaves_its_successors_files_alone(tmp_path):
    name = "KQvKR.dtc"
    prepare(name, tmp_path)
    work = tmp_path / f"{name}.work"
    with started(command(*solving(name, tmp_path, "--backend", "numpy"))) as job:
        job.wait_until(lambda: "ply 0" in job.err)
        job.process.suspend()
        os.utime(work / "lock.1", (0, 0))
        call(*solving(name, tmp_path, "--time-limit", "0"), status=75)
        successor = locks.Lock(work)
        assert successor.acquire()
        (draft := work / "successor.tmp").touch()
        job.process.send_signal(signal.SIGUSR1)
        job.process.resume()
        job.finish(status=1)
    assert successor.is_held() and draft.exists()
    successor.release()
    assert digest_of(call(*solving(name, tmp_path))) == right_digest(name)


def solve_and_die(published, words):
    def die(draft, path):
        if published:
            publish.publish(draft, path)
        os.kill(os.getpid(), signal.SIGKILL)

    making.publish = die
    main(words)


@pytest.mark.parametrize("published", [False, True])
def test_what_a_dead_job_left_is_cleared_up(published, tmp_path):
    prepare(NAME, tmp_path)
    options = "--backend", "numpy", "--shard-above", "1", "--checkpoint-every", "0"
    execute(calling(solve_and_die, published, solving(NAME, tmp_path, *options)), status=-9)
    assert (tmp_path / f"{NAME}.h5").exists() == published and litter(tmp_path)
    assert digest_of(call(*solving(NAME, tmp_path))) == right_digest(NAME)
    assert not litter(tmp_path)
    call("verify", "--dir", tmp_path)


def test_publishing_never_overwrites(tmp_path):
    first, second, path = (tmp_path / name for name in ("first", "second", "table"))
    first.write_text("first")
    second.write_text("second")
    assert publish.publish(first, path) and not publish.publish(second, path)
    assert publish.publish(first, path)  # as when NFS reports a failure after succeeding
    assert path.read_text() == "first"


@pytest.mark.parametrize("content", [b"\xff\xfe\x80", b"[]", b"[" * 2000, b'{"pid": "\xe9"}'])
def test_a_garbled_lock_is_nobodys(content, tmp_path):
    prepare(NAME, tmp_path)
    (tmp_path / f"{NAME}.work").mkdir()
    (tmp_path / f"{NAME}.work" / "lock.1").write_bytes(content)
    assert call("status", "--dir", tmp_path, "--json").rows[-1]["state"] == "missing"
    assert digest_of(call(*solving(NAME, tmp_path))) == right_digest(NAME)
    assert not litter(tmp_path)


@pytest.mark.parametrize("place", ["link", "gone/work"])
def test_a_lock_that_can_never_be_taken_is_an_error(place, tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(FileNotFoundError):
        locks.Lock(tmp_path / place).acquire()
