"""Stopping at a checkpoint, and going on from it."""

import itertools
import re
import signal

import pytest

from hyperboard.checksums.publication import read_sealed
from hyperboard.layouts.layout import SCHEMES
from tests.helpers.endings import (
    checkpoints_of,
    digest_of,
    flip,
    header_of,
    litter,
    prepare,
    right_digest,
    solving,
)
from tests.helpers.running import call, command, run_each, started

SMALL = "KRvKN.4x4.dtm"
PAWNS = "KPvKP.3x5.double.dtz50"  # in several stages, with en passant
SLOW = "KQvKR.dtc"  # for the plain back end
AT_ONCE = "--time-limit", "0"  # a job always takes one step before it stops


def advance(name, folder, steps, *options):
    for _ in range(steps):
        call(*solving(name, folder, *AT_ONCE, *options), status=75)


def resumed_ply(outcome):
    return int(re.search(r"resuming after ply ([0-9]+)", outcome.err)[1])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (SMALL, []),
        ("KRvKN.4x3.dtc", ["--confirm"]),
        ("KQvKR.4x3.dtm", ["--backend", "numpy"]),
        (PAWNS, []),
        ("NPvK.3x5.suicide.double.dtz", []),
    ],
)
def test_a_job_that_is_stopped_after_every_step_still_ends(name, options, tmp_path):
    prepare(name, tmp_path, *options)
    for stops in itertools.count():
        outcome = call(*solving(name, tmp_path, *AT_ONCE, *options), status=None)
        if outcome.status != 75:
            break
        assert "run the same command again" in outcome.err and stops < 1000
        # Two for each layout. Of the others, only what they have written stays.
        assert len({path.parent for path in checkpoints_of(name, tmp_path)}) <= 4
        assert len(list(tmp_path.glob("*.work/run-*/*.journal"))) <= 4
        assert all(any(run.iterdir()) for run in tmp_path.glob("*.work/run-*"))
    assert stops > 10
    assert digest_of(outcome) == right_digest(name)
    assert not litter(tmp_path)


def test_any_number_of_ranks_and_any_back_end_can_resume(tmp_path, monkeypatch):
    cases = [(name, layout) for name in (PAWNS, "KRBvKN.3x3.dtm") for layout in SCHEMES]
    for name, layout in cases:
        prepare(name, tmp_path / layout)
        with monkeypatch.context() as patch:  # as if begun on many ranks, with a further axis
            patch.setattr("hyperboard.layouts.layout.MOST_SLICE_WORDS", 9)
            advance(name, tmp_path / layout, 2, "--layout", layout)
    for ranks in (3, 2):
        commands = [
            solving(name, tmp_path / layout, "--layout", layout, "--backend", "numpy", *AT_ONCE)
            for name, layout in cases
        ]
        before = [checkpoints_of(name, tmp_path / layout)[-1].name for name, layout in cases]
        assert {outcome.status for outcome in run_each(commands * 2, ranks)} == {75}
        for (name, layout), earlier in zip(cases, before, strict=True):
            older, newest = checkpoints_of(name, tmp_path / layout)[-2:]
            assert earlier < older.name < newest.name  # a ply or some slices further each time
    for name, layout in cases:
        saved = read_sealed(checkpoints_of(name, tmp_path / layout)[-1])
        outcome = call(*solving(name, tmp_path / layout, "--layout", layout))
        assert resumed_ply(outcome) == saved["ply"] >= 4
        assert digest_of(outcome) == right_digest(name)
    assert header_of(name, tmp_path / layout).provenance["leading_axes"] == 3


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_job_at_a_checkpoint(number, ranks, tmp_path):
    prepare(SLOW, tmp_path)
    words = solving(SLOW, tmp_path, "--backend", "numpy", "--stop-flag", "flag")
    with started(command(*words, ranks=ranks)) as job:
        job.wait_until(lambda: "ply 0" in job.err)
        job.process.send_signal(number)
        outcome = job.finish(status=None)
    assert outcome.err.count(f"stopped by {number.name}") == 1
    assert outcome.status == 75 and (tmp_path / "flag").exists()
    resumed = call(*solving(SLOW, tmp_path))
    assert f"saved up to ply {resumed_ply(resumed)}:" in outcome.err
    assert digest_of(resumed) == right_digest(SLOW)


def test_a_killed_job_goes_on_from_its_last_timed_checkpoint(tmp_path):
    prepare(SLOW, tmp_path)
    words = solving(SLOW, tmp_path, "--backend", "numpy", "--checkpoint-every", "50ms")
    with started(command(*words, ranks=2)) as job:
        job.wait_until(lambda: len(checkpoints_of(SLOW, tmp_path)) >= 2)
        assert call("status", "--dir", tmp_path, "--json").rows[-1]["state"] == "running"
        job.process.children(recursive=True)[-1].kill()
        assert job.finish(status=None).status != 0
    outcome = call(*solving(SLOW, tmp_path))
    assert resumed_ply(outcome) >= 1
    assert digest_of(outcome) == right_digest(SLOW)
    assert not litter(tmp_path)


@pytest.mark.parametrize("harm", ["checkpoint", "journal", "cut journal", "lost journal"])
def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(harm, tmp_path):
    prepare(SMALL, tmp_path)
    advance(SMALL, tmp_path, 5)
    newest = checkpoints_of(SMALL, tmp_path)[-1]
    journal = newest.with_name("0.journal")
    if harm == "lost journal":
        journal.unlink()
    elif harm == "cut journal":
        journal.write_bytes(journal.read_bytes()[:-1])
    else:
        flip(newest if harm == "checkpoint" else journal, 800)
    outcome = call(*solving(SMALL, tmp_path))
    assert f"checkpoint {newest} is not used" in outcome.err
    assert resumed_ply(outcome) == 3
    assert digest_of(outcome) == right_digest(SMALL)


def test_a_checkpoint_of_another_ending_is_not_used(tmp_path):
    other = "KRvKB.4x4.dtm"
    prepare(SMALL, tmp_path)
    prepare(other, tmp_path)
    advance(other, tmp_path, 3)
    (tmp_path / f"{other}.work").rename(tmp_path / f"{SMALL}.work")
    outcome = call(*solving(SMALL, tmp_path))
    assert "made from other tables" in outcome.err and "resuming" not in outcome.err
    assert digest_of(outcome) == right_digest(SMALL)


def test_a_plain_solve_leaves_the_checkpoints_of_a_confirmation_alone(tmp_path):
    prepare(SMALL, tmp_path, "--confirm")
    call(*solving(SMALL, tmp_path))
    advance(SMALL, tmp_path, 3, "--confirm")
    call(*solving(SMALL, tmp_path))
    assert resumed_ply(call(*solving(SMALL, tmp_path, "--confirm"))) == 2
