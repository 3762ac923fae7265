"""dtm50: mate under the fifty-move rule, from every clock."""

import json
import random
import shutil
import time
from urllib.parse import urlencode

import h5py
import numpy as np
import pytest

import hyperboard
from hyperboard.analysis.probing.uci import Engine
from hyperboard.analysis.web import explorer
from hyperboard.analysis.web.desk import Desk, Offer, Query
from hyperboard.checksums.publication import read_sealed, write_sealed
from hyperboard.game.fen import Fen
from hyperboard.game.position import Position
from hyperboard.game.rules import CHESS
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.text import Line
from hyperboard.solver.fold import Fold
from hyperboard.storage.folder import Folder
from tests.helpers.clock import shorten_the_rule
from tests.helpers.endings import checkpoints_of, digest_of, prepare, reading, solving, stop_when
from tests.helpers.running import ROOT, call, run

SMALL = "KRvKP.3x5.dtm50"
# These values are from the test tables of chesstb.
HURRIED = "8/8/8/k7/8/5P2/8/4K3 b - - 80 1", "loss", 42
LAST_CHANCE = "8/5k1P/8/8/8/8/8/7K w - - 99 1", "win", 19
SLOW = "8/8/k7/8/2K5/8/1P6/8 b - - 94 1", "loss", 46
TOO_LATE = "1Q6/8/8/8/8/3k3K/8/8 w - - 90 1", "draw", None


def is_proved(*words):
    checks = call("crosscheck", *words), call("verify", *words, "--deep")
    return all(check.rows[-1]["ok"] for check in checks)


@pytest.mark.parametrize(
    "name",
    [
        SMALL,
        "KRvKN.4x4.Ka1Rd1.dtm50",  # the clock runs on into another table
        "KRvKB.4x4.shatranj.dtm50",  # wins may be even
        "NvP.4x5.suicide.dtm50",
    ],
)
def test_the_checkers_agree(name):
    assert is_proved(*reading(name))


@pytest.mark.parametrize(
    ("name", "plies"),
    [("KPvKP.3x5.double.dtm50", 5), ("KRvKR.4x4.Kb1Ra1.dtm50", 8), ("RvP.4x4.giveaway.dtm50", 3)],
)
def test_mates_that_outlast_a_short_clock(name, plies, monkeypatch, tmp_path):
    shorten_the_rule(monkeypatch, plies)
    words = solving(name, tmp_path, "--pack")
    call(*words)
    assert is_proved(*words[1:-1])
    with Folder(tmp_path) as folder:
        table = folder.table(ending := Ending.from_name(name))
        values = table.span(0, range(ending.index.base_cells))
    counts = call("stats", *words[1:-1]).rows[0]["white"]["win_plies"]
    assert set(map(int, counts)) == set(np.unique(values[values % 2 == 1])[1:] // 2 - 1)
    assert max(map(int, counts)) > plies


def test_ranks_layouts_and_formats_change_nothing(tmp_path):
    digest = call("stats", *reading(SMALL)).rows[0]["digest"]
    prepare(SMALL, folder := tmp_path / "tables")
    options = "--layout", "reversed", "--shard-above", "1"
    assert digest_of(run(*solving(SMALL, folder, *options), ranks=2)) == digest
    words = solving(SMALL, folder, "--into", folder)[1:]
    for command in ("pack", "unpack"):
        assert digest_of(call(command, *words)) == digest


def test_transposing_ranks_keep_the_levels_between_passes(tmp_path):
    prepare(name := "KQvKR.4x4.dtm50", tmp_path)
    digest = call("stats", *reading(name)).rows[0]["digest"]
    assert digest_of(run(*solving(name, tmp_path), ranks=5)) == digest


def test_a_stop_in_a_later_pass(tmp_path):
    prepare(name := "KQvKR.4x4.dtm50", tmp_path)
    stop_when(lambda fields: fields["ply"] >= 70, name, tmp_path)
    resumed = call(*solving(name, tmp_path, "--backend", "numpy"))
    assert "resuming after ply 70" in resumed.err
    assert digest_of(resumed) == call("stats", *reading(name)).rows[0]["digest"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_checkpoint_is_used_only_in_its_version(version, tmp_path):
    prepare(name := "KQvKR.4x4.dtm50", tmp_path)
    shutil.copytree(ROOT / f"tests/fixtures/checkpoint-3/{name}.work", tmp_path / f"{name}.work")
    for path in checkpoints_of(name, tmp_path):
        write_sealed(path, read_sealed(path) | {"version": version})
    resumed = call(*solving(name, tmp_path))
    assert ("resuming after ply 70" if version == 3 else "another release made it") in resumed.err
    assert digest_of(resumed) == call("stats", *reading(name)).rows[0]["digest"]


def test_the_dry_run_counts_the_passes(fixed_speeds):
    def plan(metric):
        return call("dry-run", "KRvKN", "--ranks", 2, "--metric", metric, "--json").rows[0]

    plain, timed = plan("dtm"), plan("dtm50")
    for key in ("bytes_exchanged", "expected_seconds", "expected_journal_bytes"):
        assert timed[key] > 2 * plain[key]


@pytest.fixture
def pawn(tables):
    return tables("KPvK", metric="dtm50")


@pytest.mark.parametrize(("fen", "result", "plies"), [HURRIED, LAST_CHANCE, SLOW, TOO_LATE])
def test_probes_and_lines_heed_the_clock(fen, result, plies, pawn):
    (row,) = call("probe", fen, "--dir", pawn, "--moves", "--json").rows
    assert (row["metric"], row["result"], row["plies"]) == ("dtm50", result, plies)
    assert (row["moves"][0]["result"], row["moves"][0]["plies"]) == (result, plies)
    assert row["fifty_move_spoils"] == (result == "draw")
    line = json.loads(call("line", fen, "--dir", pawn, "--json").out)["moves"]
    assert len(line) == (plies or 0) and all(int(ply["fen"].split()[4]) < 100 for ply in line)


def test_the_engine_and_the_explorer_play_by_it(pawn, tables, tmp_path):
    fen, _, plies = SLOW
    shutil.copytree(
        tables("KPvK", metric="dtm"),
        both := shutil.copytree(pawn, tmp_path / "both"),
        dirs_exist_ok=True,
    )
    with hyperboard.open_tablebase(both) as tablebase:
        assert tablebase.probe(fen).plies < plies
    answers = Engine(both, None).answers(Line(0, text) for text in (f"position fen {fen}", "go"))
    assert f" mate -{plies // 2} " in next(answers)
    with Desk(Offer(pawn)) as desk:
        answer = explorer.position(Query(desk, urlencode({"fen": fen}), CHESS, time.monotonic()))
    assert (
        f"({plies} plies)" in answer["verdict"] and answer["moves"][0]["depth"] == f"{plies} plies"
    )


def test_it_implies_dtz50_and_its_moves_fit_at_any_clock():
    chance, game, clocks = random.Random(1), Ending.from_name(SMALL).game, set()
    timed = hyperboard.open_tablebase(reading(SMALL)[-2], metric="dtm50")
    alone = shutil.copytree(reading(SMALL)[-2], "alone", ignore=shutil.ignore_patterns("*z50*"))
    implied = hyperboard.open_tablebase(alone, metric="dtz50")
    solved = hyperboard.open_tablebase(reading(SMALL.replace("dtm", "dtz"))[-2], metric="dtz50")
    for _ in range(300):
        position = Position(game, "KRkp", tuple(chance.sample(range(15), 4)), chance.randrange(2))
        if position.is_legal() and any(position.moves()):
            fen = str(Fen(position, chance.randrange(90, 103)))
            assert implied.probe(fen) == solved.probe(fen), fen
            assert timed.moves(fen)[0].value == timed.probe(fen), fen
            assert timed.probe(fen).result == solved.probe(fen, fifty_moves=True).result, fen
            clocks.add(timed.probe(fen) == timed.probe(position.fen()))
    assert clocks == {False, True}


def test_mining_judges_a_move_with_the_clock_that_it_leaves(monkeypatch):
    shorten_the_rule(monkeypatch, 4)
    words = "KRvKN", "--board", "3x4", "--metric", "dtm50", "--json"
    call("solve", *words)
    wins = call("mine", *words, "--result", "win").rows
    with hyperboard.open_tablebase("tables") as tablebase:
        results = {
            one["fen"]: [m.value.result for m in tablebase.moves(one["fen"])] for one in wins
        }
    unique = {row["fen"] for row in call("mine", *words, "--result", "win", "--only-move").rows}
    assert unique and unique == {fen for fen, found in results.items() if found.count("win") == 1}


def test_a_wrong_change_is_found(monkeypatch, tmp_path):
    def too_early(fold, number, codes, right=Fold.changes):
        changes = right(fold, number, codes)
        changes[:1] -= 1 << 16
        return changes

    prepare(name := "KQvKR.4x4.dtm50", tmp_path)
    good = reading(name)[-2]
    monkeypatch.setattr(Fold, "changes", too_early)
    call(*(words := solving(name, tmp_path)))
    for check in (("verify", "--deep"), ("verify", "--against", good), ("crosscheck",)):
        assert "with the clock at" in call(*check, *words[1:], status=1).out


def test_damaged_changes_are_noticed(tmp_path):
    prepare(name := "KQvKR.4x4.dtm50", tmp_path)
    call(*(words := solving(name, tmp_path)))
    (path := tmp_path / f"{name}.h5").chmod(0o644)
    with h5py.File(path, "r+") as file:
        file["black/changes"][20] ^= 1
    assert "checksum of its changes" in call("verify", *words[1:], status=1).out


@pytest.mark.parametrize("name", ["KQvKR.4x4.dtm50", SMALL])  # plain, and packed
def test_the_formats_last(name):
    words = solving(name, ROOT / "tests/fixtures/rules-1")[1:]
    assert call("verify", *words).rows[0]["ok"]
    assert call("stats", *words).rows == call("stats", *reading(name)).rows
