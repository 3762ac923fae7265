"""`hyperboard.solve`, and what importing the package starts."""

import json

import chess
import pytest

import hyperboard
from hyperboard.runtime.world import launched_rank
from tests.helpers.endings import header_of, right_digest
from tests.helpers.running import calling, command, execute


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
