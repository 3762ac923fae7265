"""Options and streams that no command should trip over or drop."""

import shlex
from pathlib import Path

import pytest

import hyperboard
from tests.helpers.running import call, command, execute, refused

FEN = "2k1/4/4/KQ2 w"
SMALL = "KQvK --board 4x4"


@pytest.fixture
def folder(tables, monkeypatch):
    monkeypatch.setenv("HYPERBOARD_DIR", str(tables("KQvK", board="4x4")))


@pytest.mark.parametrize(
    ("path", "cause"), [("~no-such-user/x", "home folder"), ("x" * 5000, "too long")], ids=len
)
@pytest.mark.parametrize(
    "words",
    [
        *(f"{name} {SMALL} --dir" for name in ("solve", "stats", "status", "crosscheck")),
        *(f"verify {SMALL} --{name}" for name in ("against", "syzygy", "gaviota")),
        *(f"submit {SMALL} --{name}" for name in ("scripts", "job-file", "file")),
        f"solve {SMALL} --stop-flag",
        f"report {SMALL} --output",
        "probe --file",
        "probe x --syzygy",
        "uci --dir",
        "cook",
    ],
)
def test_a_path_that_cannot_be(words, path, cause, folder):
    assert cause in refused(*words.split(), path)


def test_home_folders_in_variables_and_from_python(monkeypatch, tmp_path):
    monkeypatch.setenv("HYPERBOARD_DIR", "~no-such-user/x")
    assert "home folder" in refused("probe", FEN)
    with pytest.raises(hyperboard.InputError, match="home folder"):
        hyperboard.open_tablebase()
    monkeypatch.setenv("HYPERBOARD_DIR", "~/mine")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert f"no table {tmp_path}/mine/" in refused("probe", FEN)


@pytest.mark.parametrize("name", ["maximals", "zugzwangs", "mine"])
def test_a_huge_limit_is_no_limit(name, folder):
    words = name, *SMALL.split(), "--json", "--limit"
    assert call(*words, "9" * 21).out == call(*words, 10**6).out


@pytest.mark.parametrize(
    "words",
    [
        *(f"dry-run {SMALL} --{name}" for name in ("ranks", "plies")),
        f"mine {SMALL} --sequence",
        f"solve {SMALL} --compression",
        "status --men",
    ],
)
def test_a_huge_count_that_has_a_limit_is_refused(words, folder):
    assert len(refused(*words.split(), "9" * 21)) < 200


@pytest.mark.parametrize(
    ("streams", "status"), [("<&- >&- 2>&-", 0), ("--file - <&-", 2), (">/dev/full", 1)]
)
def test_closed_and_full_streams(streams, status, folder):
    outcome = execute(["sh", "-c", f"{shlex.join(command('probe', FEN))} {streams}"], status)
    assert outcome.complaint() if status else not outcome.err


@pytest.mark.parametrize(
    "words",
    [
        *(f"{name} {SMALL}" for name in ("solve", "stats", "maximals", "status", "verify")),
        "manifest",
        f"probe '{FEN}'",
        f"line '{FEN}'",
    ],
)
def test_a_piece_that_no_material_uses_is_named(words, folder):
    assert call(*shlex.split(words), "--piece", "X=BN").err.count("--piece X=BN is not used") == 1


def test_a_piece_that_some_material_uses_is_not_named():
    Path("list").write_text("KvKX\n")
    assert "not used" not in call("solve", *SMALL.split(), "--file", "list", "--piece", "X=W").err


def test_a_value_that_another_replaces_is_named(folder):
    assert "--metric is given more" in call("probe", FEN, "--metric", "dtm", "--metric", "dtc").err
    assert not call("probe", FEN, "--metric", "dtc", "--metric", "dtc").err
    assert "--pawnless is not used" in call("status", *SMALL.split(), "--pawnless").err
