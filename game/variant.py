"""What a FEN does not say about its game."""

from collections.abc import Callable
from functools import lru_cache

from hyperboard.game.betza import Pieces
from hyperboard.game.board import Board
from hyperboard.game.material import Material
from hyperboard.game.rules import CHESS, Game, Rules


class Variant:
    """`complete` may define the fairy men who are not in `pieces`, as `Folder.complete` does."""

    def __init__(
        self,
        rules: Rules = CHESS,
        double_step: bool | None = None,
        pieces: Pieces = (),
        complete: Callable[[Game, Material], Game] = lambda game, _: game,
    ) -> None:
        self.rules, self._double_step, self._pieces = rules, double_step, pieces
        self._complete = complete
        self.game = lru_cache(4096)(self._game)

    def read_material(self, text: str) -> Material:
        return Game(Board(), self.rules, pieces=self._pieces).read_material(text)

    def _game(self, files: int, ranks: int, men: str) -> Game:
        game = Game(Board(files, ranks), self.rules, self._double_step, self._pieces)
        game = self._complete(game, material := Material.of(men))
        game.check(material)
        return game.for_material(material)


PLAIN_CHESS = Variant()
