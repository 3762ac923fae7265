"""`hyperboard dry-run`."""

import sys
import tracemalloc
from itertools import pairwise
from pathlib import Path

import pytest

from hyperboard.jobs.planning.dry_run import dry_run
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.speeds import Speeds
from hyperboard.layouts.ending import Ending
from tests.helpers.running import call, execute, refused

pytestmark = pytest.mark.usefixtures("fixed_speeds")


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
    assert report("KRvKN", "--time", "1ms", status=1)["fewest_ranks"] is None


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


@pytest.mark.parametrize("name, plies", [("KRvKN.dtc", 30), ("KPvKP.4x5.dtz50", 150)])
def test_counting_the_later_plies_gives_what_running_them_does(name, plies):
    counted, run = (
        dry_run(Ending.from_name(name), 5, plies, trace=trace) for trace in (None, [].append)
    )
    assert counted.accounts.calls == run.accounts.calls
    assert counted.peak_bytes_per_rank == run.peak_bytes_per_rank
    assert counted.seconds(Speeds()) == pytest.approx(run.seconds(Speeds()))


def test_a_campaign_has_each_missing_table_and_their_total(tables):
    game = "--board", "4x4", "--dir", tables("KQvK", "KRvK", board="4x4"), "--ranks", 2, "--json"
    held = {path.name.partition(".")[0] for path in game[3].glob("*.h5")}
    *rows, total = call("dry-run", "KRNPvKBN", "--with-smaller", *game).rows
    needed = with_smaller([Ending.from_name("KRNPvKBN.4x4.dtc")])
    assert [row["material"] for row in rows] == [
        str(one.material) for one in needed if str(one.material) not in held
    ]
    assert total["material"] == "total" and total["files"] == total["tables"] == len(rows)
    for key in ("expected_seconds", "expected_table_bytes", "core_hours", "bytes_exchanged"):
        assert total[key] == pytest.approx(sum(row[key] for row in rows))
    for row in (*rows, total):
        assert row["core_hours"] == pytest.approx(2 * row["expected_seconds"] / 3600)
        assert row["expected_packed_bytes"] <= row["expected_table_bytes"] < row["table_bytes"]
        assert row["expected_table_bytes"] < row["expected_peak_disk_bytes"]
        assert row["expected_seconds"] < row["seconds"]
        assert row["expected_journal_bytes"] <= row["journal_bytes"]
    chain = [Ending.from_name(f"{material}.4x4.dtc") for material in total["chain"]]
    assert chain[-1] == needed[-1] and all(a in b.smaller for a, b in pairwise(chain))
    assert rows[-1]["expected_seconds"] < total["chain_seconds"] < total["expected_seconds"]

    *rows, total = call("dry-run", "KQvK", "KRNPvKBN", "KBNvKRNP", *game).rows
    assert [row["material"] for row in rows] == ["KRNPvKBN"] and "KQRNvKBN" in total["missing"]
    assert call("dry-run", "KQvK", "KRvK", *game).rows[0]["expected_seconds"] == 0
    assert "already in" in call("dry-run", "KQvK", "KRvK", *game[:-1]).out


def test_it_fits_only_if_the_smaller_tables_do():
    """A table with a pawn has only one stage in memory, but those that it promotes to have all."""
    job = ["KRPvKNN", "--metric", "dtz50", "--memory"]
    alone = report(*job, "100GB")["peak_bytes_per_rank"]
    row = report(*job, alone, status=1)
    assert "KQRvKNN" in row["too_large"] and "KRPvKNN" not in row["too_large"]
    assert report(*job, alone, "--ranks", row["fewest_ranks"])["fits"]
    *rows, total = call("dry-run", *job, alone, "--with-smaller", "--json", status=1).rows
    assert rows[-1]["fits"] and not total["fits"]
    assert {one["material"] for one in rows if not one["fits"]} == set(total["too_large"])
    assert "needs about" in refused("solve", *job, alone)


def test_jobs_are_sized_as_submit_sizes_them():
    job = ["KRNvKNN", "--memory", "1500MB", "--ranks-per-node", 4, "--json"]
    *rows, total = call("dry-run", *job, "--with-smaller", "--jobs").rows
    jobs = call("submit", *job).rows
    assert (total["jobs"], rows[-1]["ranks"]) == (len(jobs), jobs[-1]["ranks"])
    assert rows[-1]["ranks"] == 4 * rows[-1]["nodes"] > 4 and rows[0]["ranks"] == 1
    assert "does not fit" in call("dry-run", "KQvK", "--jobs", "--memory", "1MB", status=1).err


def test_more_nodes_stop_paying_and_share_one_file_system():
    job = ["KRNvKNN", "--nodes", 2, "--ranks-per-node", 4]
    row = report(*job, "--plot", "plot.svg")
    assert (row["ranks"], row["nodes"]) == (8, 2) and "<svg" in Path("plot.svg").read_text()
    assert [one["nodes"] for one in row["scaling"][:3]] == [1, 2, 4]
    assert row["scaling"][1]["expected_seconds"] == row["expected_seconds"]
    assert row["scaling"][0]["pays"] and not row["scaling"][-1]["pays"]
    slow = report(*job, "--disk-bandwidth", "1MB")
    assert (
        min(one["expected_seconds"] for one in slow["scaling"]) > row["expected_table_bytes"] / 1e6
    )
    assert "more pay" in call("dry-run", *job).out


@pytest.mark.parametrize(
    "words, cause",
    [
        (["KQvK", "--ranks", "0"], "above 0"),
        (["KQvK", "--ranks", "999999999"], "ranks"),
        (["KQvK", "--plies", "99999"], "plies"),
        (["KQvK", "--time", "90"], "duration"),
        (["KQRBNvKQRB"], "too large"),
        ([], "name an ending"),
        (["KQvK", "KRvK", "--trace"], "one ending"),
        (["KQvK", "--nodes", "4", "--ranks", "3"], "empty"),
        (["KQvK", "--nodes", "2", "--ranks", "9", "--ranks-per-node", "4"], "more than"),
        (["KQvK", "--nodes", "999999"], "number of ranks"),
        (["KQvK", "--plot", "plot.txt"], "must end in"),
        (["KQvK", "--speeds", "absent"], "No such file"),
    ],
)
def test_bad_input_is_refused(words, cause):
    assert cause in refused("dry-run", *words)


def test_a_pilot_sizes_a_packed_table_that_the_men_do_not(tmp_path):
    words = "KNNvKB", "--board", "6x6", "--pack"  # nearly all drawn
    (*_, solved) = call("solve", *words, "--dir", tmp_path / "real", "--json").rows
    size_bytes = Path(solved["path"]).stat().st_size
    whole, small, none = (report(*words, "--pilot", time) for time in ("1h", "1s", "0"))
    assert [row["pilot_board"] for row in (whole, small, none)] == ["6x6", "5x5", None]
    assert whole["expected_table_bytes"] == pytest.approx(size_bytes, rel=0.01)
    assert size_bytes < small["expected_table_bytes"] < none["expected_table_bytes"]


@pytest.mark.parametrize("material", ["KNNvKB", "KBBNvK"])  # all drawn; full of sacrifices
def test_a_pilot_sizes_dtm50_unasked(material, tmp_path):
    words = material, "--board", "5x5", "--metric", "dtm50"
    piloted, guessed = report(*words), report(*words, "--pilot", 0)
    (*_, solved) = call("solve", *words, "--dir", tmp_path / "real", "--json").rows
    size_bytes = Path(solved["path"]).stat().st_size
    assert (piloted["pilot_board"], guessed["pilot_board"]) == ("5x5", None)
    assert piloted["expected_plain_bytes"] == pytest.approx(size_bytes, rel=0.01)
    assert guessed["expected_plain_bytes"] != pytest.approx(size_bytes, rel=0.2)


def test_a_pilot_tells_the_time_of_dtm50_where_the_men_do_not():
    def seconds(material):
        return report(material, "--board", "5x5", "--metric", "dtm50")["expected_seconds"]

    assert seconds("KBNvKR") > 5 * seconds("KNNvKB")


def test_a_pilot_is_left_out_where_none_fits(monkeypatch):
    assert report("KQRBvKQN", "--pack", "--ranks", 8)["pilot_board"] is None
    assert report("KRRvKN", "--castling", "KQ", "--pilot", "0.9s")["pilot_board"] is None
    monkeypatch.setattr("hyperboard.jobs.solving.campaign.memory_per_rank_bytes", lambda _: 1)
    outcome = call("dry-run", "KRvKN", "--board", "6x6", "--pack")
    assert "the pilot failed: " in outcome.err and "(without a pilot)" in outcome.out
