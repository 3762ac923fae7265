"""`hyperboard dry-run`."""

import sys
import tracemalloc
from pathlib import Path

import pytest

from hyperboard.jobs.planning.dry_run import dry_run
from hyperboard.layouts.ending import Ending
from tests.helpers.running import call, execute, refused


def report(*words, status=0):
    (row,) = call("dry-run", *words, "--json", status=status).rows
    return row


def test_it_reports_a_six_man_job_and_writes_nothing():
    row = report("KRNvKNN", "--ranks", 64, "--plies", 486)
    searches = [c["calls"] for c in row["calls_by_primitive"] if c["name"] == "predecessors"]
    assert sum(searches) == 4 * 487 + 2  # and once for each side's checks
    assert row["peak_bytes_per_rank"] > 2 * 462 * 64**4 / 8 / 64
    assert row["bytes_exchanged"] > 0 and 0.5 < row["load_balance"] <= 1
    assert row["seconds"] > row["phase_seconds"]["writing"] > 0
    assert {"KRNvKN", "KNNvKR", "KvK"} <= set(row["missing"])
    assert not list(Path().iterdir())


def test_it_needs_no_mpi():
    script = (
        "import sys; sys.modules['mpi4py'] = None; from hyperboard.cli import main;"
        "sys.exit(main(['dry-run', 'KRPvKR', '--metric', 'dtz50', '--ranks', '5']))"
    )
    assert "all calls are sound" in execute([sys.executable, "-c", script]).out


def test_the_stubs_allocate_no_planes():
    tracemalloc.start()
    plan = dry_run(Ending.from_name("KRNvKNN.dtc"), 2, 10)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20e6 < 2e9 < plan.peak_bytes_per_rank


def test_one_rank_exchanges_nothing_and_present_tables_are_not_missing(tables):
    row = report("KQvKR", "--dir", tables("KQvK", "KRvK"))
    assert (row["bytes_exchanged"], row["missing"]) == (0, [])


def test_a_job_that_does_not_fit_names_the_fewest_ranks_that_do():
    job = ["KRNvKNN", "--plies", 4, "--memory", "2GB"]
    fewest = report(*job, status=1)["fewest_ranks"]
    assert report(*job, "--ranks", fewest)["fits"]
    assert not report(*job, "--ranks", fewest - 1, status=1)["fits"]
    assert report("KRNvKNN", "--time", "1s", status=1)["fewest_ranks"] is None


def test_a_slow_network_takes_longer():
    job = ["KRBvKR", "--ranks", 8, "--plies", 20]
    usual, narrow, distant = (
        report(*job, *network)["phase_seconds"]["exchange"]
        for network in ([], ["--bandwidth", "1MB"], ["--latency", "10ms"])
    )
    assert min(narrow, distant) > 10 * usual


def test_further_axes_lead_when_ranks_outnumber_the_king_pairs():
    rows = [report("KRBvKR", "--ranks", ranks, "--plies", 2) for ranks in (462, 463)]
    assert [row["leading_axes"] for row in rows] == [2, 3]


def test_the_trace_names_the_shifts():
    trace = call("dry-run", "KQvKR", "--plies", 1, "--trace").out
    assert "shift axis 0 north\n" in trace and "slide axis 3 south-west\n" in trace


@pytest.mark.parametrize(
    "words, cause",
    [
        (["KQvK", "--ranks", "0"], "above 0"),
        (["KQvK", "--ranks", "999999999"], "ranks"),
        (["KQvK", "--plies", "99999"], "plies"),
        (["KQvK", "--time", "90"], "duration"),
        (["KQRBNvKQRB"], "too large"),
        ([], "name one ending"),
    ],
)
def test_bad_input_is_refused(words, cause):
    assert cause in refused("dry-run", *words)
