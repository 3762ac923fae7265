"""Many tables in one job, `status` and `selftest`."""

import pytest

from hyperboard.checksums.locks import Lock
from hyperboard.jobs.solving import selftest
from hyperboard.layouts.ending import Ending
from tests.helpers.endings import flip, header_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, refused, run, run_each

ON_4X4 = "--board", "4x4", "--json"


def test_all_endings_are_solved_in_dependency_order_and_side_by_side(tmp_path):
    rows = run("solve", "--men", "4", "--metric", "dtz50", *ON_4X4, ranks=3).rows
    names = [f"{row['material']}.4x4.dtz50" for row in rows]
    assert len(set(names)) == len(names) == 36
    for place, (name, row) in enumerate(zip(names, rows, strict=True)):
        assert {one.name for one in Ending.from_name(name).smaller} <= set(names[:place])
        assert row["digest"] == right_digest(name)
    assert header_of("KQvKR.4x4.dtz50", tmp_path / "tables").provenance["ranks"] == 1
    assert not litter(tmp_path / "tables")


def test_groups_of_ranks_stop_together_and_go_on(tmp_path):
    prepare("KRvKN.4x4.dtc", tmp_path / "tables")
    words = ["solve", "KRvKN", "KRvKR", "KRNvK", "--backend", "numpy", *ON_4X4]
    stopped, ended = run_each([[*words, "--time-limit", "0"], words], ranks=2)
    assert stopped.status == 75 and "resuming" in ended.expect(0).err
    assert ended.digests == {name: right_digest(f"{name}.4x4.dtc") for name in ended.digests}


LIST = "KQvKR\nKRvKN\nKBNvK\n"


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode(),
        LIST.replace("\n", "\r\n").encode("utf-8-sig"),
        LIST.encode("utf-16"),
        b"Material\n\n# the usual ones\nKQ vs KR  # hard\n  kn-kr\n\nKBNK",
        b'"KQvKR",\r"KRvKN",\r"KBNvK",\r,\r',
        b"1. KQvKR\n2. KRvKN\n3. KBNvK\n",
        b"KQvKR, KRvKN; KBNvK",
    ],
)
def test_a_list_as_people_save_it(content, tmp_path):
    (tmp_path / "list.txt").write_bytes(content)
    assert call("status", "--file", "list.txt").out == call("status", *LIST.split()).out


@pytest.mark.parametrize(
    ("content", "cause"),
    [("KQvK\nKXvK\n", "line 2"), ("KXvK\nKQvK\n", "line 1"), ("# nothing\n", "names no ending")],
)
def test_a_bad_list_is_refused_before_anything_is_solved(content, cause, tmp_path):
    (tmp_path / "list.txt").write_text(content)
    assert cause in refused("solve", "--file", "list.txt")
    assert not (tmp_path / "tables").exists()


def test_a_list_on_standard_input_reaches_all_ranks():
    outcome = run("solve", "--file", "-", "--backend", "numpy", *ON_4X4, ranks=2, stdin="KRvK\n")
    assert list(outcome.digests) == ["KvK", "KRvK"]


def test_status(tmp_path):
    prepare("KRvKN.4x4.dtc", tmp_path)
    call(*solving("KRvKN.4x4.dtc", tmp_path, "--time-limit", "0"), status=75)
    flip(tmp_path / "KNvK.4x4.dtc.h5", 100)
    lock = Lock(tmp_path / "KRvKR.4x4.dtc.work")
    assert lock.acquire()
    rows = call("status", "KRvKN", "KRvKR", "KRRvK", "--dir", tmp_path, *ON_4X4).rows
    text = call("status", "--dir", tmp_path).out
    lock.release()
    assert {row["material"]: row["state"] for row in rows} == {
        "KvK": "done",
        "KRvK": "done",
        "KNvK": "damaged",
        "KRvKN": "checkpointed",
        "KRvKR": "running",
        "KRRvK": "missing",
    }
    assert "saved up to ply 0" in text and "2 done" in text and "1 running" in text
    assert call("status", "--dir", "absent").out == "No tables in absent\n"


def test_selftest_passes_under_a_launcher_and_leaves_nothing(tmp_path):
    rows = run("selftest", "--json", ranks=2).rows
    assert len(rows) >= 3 and all(row["ok"] for row in rows)
    assert not list(tmp_path.iterdir())


def test_selftest_fails_on_a_wrong_digest(monkeypatch):
    monkeypatch.setattr("hyperboard.jobs.solving.selftest.known_digest", lambda _: "0" * 64)
    monkeypatch.setattr("hyperboard.jobs.solving.selftest.CASES", selftest.CASES[-1:])
    assert "FAILED" in call("selftest", status=1).out
