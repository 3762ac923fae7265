"""`solve --confirm`, and the first trials of each fault campaign."""

from unittest import mock

import pytest

from hyperboard.jobs.solving.settings import Settings
from hyperboard.layouts.layout import SCHEMES
from tests.faults.campaigns import CAMPAIGNS, CONTROL, passed, run_campaigns, set_up
from tests.helpers.endings import digest_of, header_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, run

NAME = "KRvKN.4x4.dtm"


def missing_mates(layout):
    """Plant a mistake: under one layout the solver finds no mates."""
    real = Settings.load_backend

    def load_backend(settings):
        def make(shares):
            backend = real(settings)(shares)
            if shares.white.layout.name == layout:
                right = backend.without_moves
                backend.without_moves = lambda *sets: right(*sets).emptied()
            return backend

        return make

    return mock.patch.object(Settings, "load_backend", load_backend)


@pytest.mark.parametrize("layout", SCHEMES)
def test_the_file_records_the_layout_that_confirmed_it(layout, tmp_path):
    call(*solving(NAME, tmp_path, "--confirm", "--layout", layout))
    for name in (NAME, "KRvK.4x4.dtm"):
        header = header_of(name, tmp_path)
        assert header.provenance["confirmed_by"] in set(SCHEMES) - {layout}
        assert header.digest == right_digest(name)
    assert all(row["reused"] for row in call(*solving(NAME, tmp_path, "--confirm")).rows)


def test_a_table_that_is_there_is_confirmed_and_replaced(tmp_path):
    call(*solving(NAME, tmp_path, "--shard-above", "1"))
    assert header_of(NAME, tmp_path).provenance["confirmed_by"] is None
    outcome = run(*solving(NAME, tmp_path, "--confirm", "--shard-above", "1"), ranks=2)
    assert digest_of(outcome) == right_digest(NAME)
    assert "confirmed" in call("status", "--dir", tmp_path, "--json").rows[-1]["detail"]
    assert not litter(tmp_path)
    call("verify", "--dir", tmp_path)


@pytest.mark.parametrize("layout", ["standard", "reversed"])
def test_nothing_is_published_or_kept_if_either_run_goes_wrong(layout, tmp_path):
    prepare(NAME, tmp_path, "--confirm")
    words = solving(NAME, tmp_path, "--confirm", "--checkpoint-every", "0")
    with missing_mates(layout):
        assert "gave different results" in call(*words, status=1).err
    assert not list(tmp_path.glob(f"{NAME}*"))
    assert digest_of(call(*words)) == right_digest(NAME)


def test_a_wrong_table_that_is_there_is_named(tmp_path):
    prepare(NAME, tmp_path, "--confirm")
    with missing_mates("standard"):
        assert digest_of(call(*solving(NAME, tmp_path))) != right_digest(NAME)
    assert f"{NAME}.h5 differs" in call(*solving(NAME, tmp_path, "--confirm"), status=1).err


def test_the_first_trials_of_each_fault_campaign(tmp_path):
    set_up(tmp_path)
    sizes = dict.fromkeys(sorted(CAMPAIGNS, key=lambda name: CAMPAIGNS[name][1] or 1), 5)
    counts = run_campaigns(tmp_path, sizes | {CONTROL: 15})
    assert passed(counts), counts


def test_an_impossible_error_is_one_line_and_keeps_the_checkpoint(tmp_path):
    prepare(NAME, tmp_path)
    call(*solving(NAME, tmp_path, "--time-limit", "0"), status=75)
    with mock.patch("hyperboard.checksums.digest.Digest.add", side_effect=IndexError("index 70")):
        line = call(*solving(NAME, tmp_path, "--progress", "none"), status=1).complaint()
    assert "faulty memory or a bug" in line and "index 70" in line
    assert "resuming" in call(*solving(NAME, tmp_path)).err
