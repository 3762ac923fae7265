"""`hyperboard.solve`, and what importing the package starts."""

import inspect
import itertools
import json
from functools import partial

import chess
import numpy as np
import pytest

import hyperboard
from hyperboard.runtime.world import launched_rank
from tests.helpers.endings import header_of, right_digest
from tests.helpers.running import ROOT, calling, command, execute


def test_solve_and_probe(tmp_path, capsys):
    kings, queen = hyperboard.solve("KvKQ", tmp_path, metric="dtm")
    assert (kings.material, queen.material, queen.reused) == ("KvK", "KQvK", False)
    assert (queen.path, queen.digest) == (tmp_path / "KQvK.dtm.h5", right_digest("KQvK.dtm"))
    assert all(table.reused for table in hyperboard.solve(["KQK"], str(tmp_path), metric="dtm"))
    assert capsys.readouterr() == ("", "")
    fen = "7k/8/6K1/8/8/8/8/1Q6 w - - 0 1"
    with hyperboard.open_tablebase(tmp_path) as tablebase:
        for value in map(tablebase.probe, (fen, chess.Board(fen))):
            assert (value.result, value.plies) == ("win", 1)


def test_the_options_of_solve(tmp_path, capsys):
    options = {"backend": "numpy", "layout": "rotated", "confirm": True, "progress": True}
    hyperboard.solve("KRvK", board="4x5", **options)
    provenance = header_of("KRvK.4x5.dtc", tmp_path / "tables").provenance
    assert (provenance["backend"], provenance["layout"]) == ("numpy", "rotated")
    assert provenance["confirmed_by"]
    assert "KRvK.4x5.dtc: solved" in capsys.readouterr().err


@pytest.mark.parametrize("key", ["material", "metric", "board", "backend", "layout"])
def test_bad_input_is_an_input_error(key):
    with pytest.raises(hyperboard.InputError, match="nonsense"):
        hyperboard.solve(**{"material": "KQvK", key: "nonsense"})


FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
FEN = "k4/5/1K3/4R w"
SOUND_ARGUMENTS = {
    "solve": {"material": "KvK", "board": "3x3", "backend": "numpy"},
    "open_tablebase": {},
    "probe": {"position": FEN},
    "moves": {"position": FEN},
    "probe_many": {"men": "KRk", "squares": [[6, 4, 15]], "white_to_move": True, "board": "5x4"},
    "stats": {"material": "KRvK", "board": "5x4"},
    "verify": {"material": "KRvK", "board": "5x4"},
}
BAD_ANYWHERE = [-1, float("nan"), b"KvK", "no\0", "~no-such-user/x", "9" * 5000, object()]
BAD_ANYWHERE += [[[1], [2, 3]], [[10**30] * 3], np.arange(4).reshape(2, 2), {"X": 1}]


@pytest.mark.parametrize("name", SOUND_ARGUMENTS)
def test_a_bad_argument_of_any_kind_is_an_input_error_of_one_line(name, tmp_path):
    with hyperboard.open_tablebase(FIXTURES) as tablebase:
        function = getattr(tablebase, name, None) or getattr(hyperboard, name)
        for key, value in itertools.product(inspect.signature(function).parameters, BAD_ANYWHERE):
            if key == "white_to_move" and value is BAD_ANYWHERE[0]:  # any integer is a flag there
                continue
            with pytest.raises(hyperboard.InputError) as caught:
                function(**SOUND_ARGUMENTS[name] | {key: value})
                pytest.fail(f"{key}={value!r} passed")
            assert "\n" not in str(caught.value) and len(str(caught.value)) < 250
        assert not any(tmp_path.iterdir()) and function(**SOUND_ARGUMENTS[name])


@pytest.mark.parametrize("cache_bytes", [0, 1, 1e6, np.int64(10**6), 10**30, float("inf")])
def test_a_cache_of_any_size_will_do(cache_bytes):
    with hyperboard.open_tablebase(FIXTURES, cache_bytes=cache_bytes) as tablebase:
        assert tablebase.probe(FEN).plies == tablebase.probe(FEN).plies == 1


def test_a_number_for_a_flag_gives_the_same_table():
    solve = partial(hyperboard.solve, "KPvK", board="3x5", backend="numpy")
    assert solve("a", double_step=1)[-1].digest == solve("b", double_step=True)[-1].digest


def solve_on_each_rank():
    *_, table = hyperboard.solve("KRvKN", board="4x4", backend="numpy")
    with pytest.raises(hyperboard.InputError, match="memory"):
        hyperboard.solve("KQRBvKQN")
    with open(f"rank{launched_rank()}", "w") as file:
        file.write(table.digest)


def test_under_a_launcher_every_rank_gets_the_result(tmp_path):
    execute(calling(solve_on_each_rank, ranks=2))
    assert [path.read_text() for path in tmp_path.glob("rank*")] == [
        right_digest("KRvKN.4x4.dtc")
    ] * 2


def test_the_public_names_start_neither_mpi_nor_numba():
    code = "import json, sys; from hyperboard import *; print(json.dumps(list(sys.modules)))"
    modules = json.loads(execute(command(program=("-c", code))).out)
    assert "hyperboard.api" in modules and not {"numba", "mpi4py.MPI"} & set(modules)
