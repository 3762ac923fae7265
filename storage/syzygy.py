"""Results from a user's Syzygy files, for positions that our own tables do not cover."""

import mmap
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from hyperboard.game.board import Board
from hyperboard.game.material import Material
from hyperboard.game.position import Position
from hyperboard.game.python_chess import python_chess
from hyperboard.game.rules import Game
from hyperboard.runtime.errors import DamagedTableError, InputError
from hyperboard.runtime.paths import user_path

_CHECKSUM_BYTES = 16  # at a file's end
_GAP_BYTES = 4096  # a sound file pads with fewer than 64 zeros in a row
_SEARCHED_BYTES = 64 << 20


def refuse_zeros(path: Path) -> None:
    """A download that stopped leaves zeros, which python-chess would read as results."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        gap = data.find(bytes(_GAP_BYTES), 0, _SEARCHED_BYTES)
        if gap >= 0 or not any(data[-_CHECKSUM_BYTES:]):
            raise ValueError(f"{path.name} is partly or wholly zeros: fetch it again")


class Syzygy(AbstractContextManager["Syzygy"]):
    def __init__(self, directories: Sequence[str]) -> None:
        self._chess, self._folders = python_chess("--syzygy", "syzygy"), ", ".join(directories)
        self._tables = self._chess.syzygy.Tablebase()
        self._unchecked: dict[str, Path] = {}  # by material
        self._checked: set[str] = set()  # men for whom all files that they can need are sound
        for folder in map(user_path, directories):
            if not (files := {path.stem: path for path in folder.glob("*.rtbw")}):
                raise InputError(f"{folder} is not a folder with Syzygy's .rtbw files")
            self._tables.add_directory(folder, load_dtz=False)
            self._unchecked |= files

    def _check(self, men: str) -> None:
        """Check the files that a probe may read: it tries captures, and with them promotions."""
        pawns, have = men.upper().count("P"), Counter(men)
        for name, path in list(self._unchecked.items()):
            white, _, black = name.partition("v")
            colourings = white + black.lower(), black + white.lower()
            promoted = min((Counter(theirs) - have).total() for theirs in colourings)
            if promoted <= min(pawns, len(men) - len(white + black)):
                refuse_zeros(path)
                del self._unchecked[name]
        self._checked.add(men)

    def __exit__(self, *_: object) -> None:
        self._tables.close()

    def wdl(self, position: Position) -> int | None:
        """Return 2 for a win, 1 for one that the fifty-move rule spoils, and so on down to -2.

        None means that the files do not cover the position.
        """
        if position.game.for_material(Material.of(position.men)) != Game(Board()):
            return None
        try:
            if position.men not in self._checked:
                self._check(position.men)
            wdl: int | None = self._tables.get_wdl(self._chess.Board(position.fen()))
        except Exception as error:  # python-chess leaves open what a damaged file raises
            raise DamagedTableError(
                f"cannot read {Material.of(position.men)} from the Syzygy files in "
                f"{self._folders}: {error}"
            ) from error
        return wdl
