"""What a FEN does not say about its game."""

from functools import lru_cache

from hyperboard.game.betza import Pieces
from hyperboard.game.board import Board
from hyperboard.game.material import Material
from hyperboard.game.rules import CHESS, Game, Rules
from hyperboard.storage.folder import Folder


class Variant:
    """Fairy men who are not in `pieces` move as the folder's tables record."""

    def __init__(
        self,
        rules: Rules = CHESS,
        double_step: bool | None = None,
        pieces: Pieces = (),
        folder: Folder | None = None,
    ) -> None:
        self.rules, self._double_step, self._pieces = rules, double_step, pieces
        self._folder = folder
        self.game = lru_cache(4096)(self._game)

    def read_material(self, text: str) -> Material:
        return Game(Board(), self.rules, pieces=self._pieces).read_material(text)

    def _game(self, files: int, ranks: int, men: str) -> Game:
        game = Game(Board(files, ranks), self.rules, self._double_step, self._pieces)
        material = Material.of(men)
        if self._folder:
            game = self._folder.complete(game, material)
        game.check(material)
        return game.for_material(material)


PLAIN_CHESS = Variant()
