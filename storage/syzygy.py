"""Results from a user's Syzygy files, for positions that our own tables do not cover."""

from pathlib import Path

from hyperboard.checksums.errors import DamagedTableError
from hyperboard.game.board import Board
from hyperboard.game.material import Material
from hyperboard.game.position import Position
from hyperboard.game.python_chess import python_chess
from hyperboard.game.rules import Game
from hyperboard.runtime.errors import InputError


class Syzygy:
    def __init__(self, directory: str) -> None:
        self._chess, self._path = python_chess("--syzygy", "syzygy"), Path(directory).expanduser()
        if not any(self._path.glob("*.rtbw")):
            raise InputError(f"{self._path} is not a folder with Syzygy's .rtbw files")
        self._tables = self._chess.syzygy.open_tablebase(str(self._path), load_dtz=False)

    def close(self) -> None:
        self._tables.close()

    def wdl(self, position: Position) -> int | None:
        """Return 2 for a win, 1 for one that the fifty-move rule spoils, and so on down to -2.

        None means that the files do not cover the position.
        """
        if position.game.for_material(Material.of(position.men)) != Game(Board()):
            return None
        try:
            wdl: int | None = self._tables.get_wdl(self._chess.Board(position.fen()))
        except Exception as error:  # python-chess leaves open what a damaged file raises
            raise DamagedTableError(
                f"cannot read {Material.of(position.men)} from the Syzygy files in {self._path}: "
                f"{error}"
            ) from error
        return wdl
