"""What one table is about, and its logical tensor, which no layout or file setting changes."""

from dataclasses import dataclass, replace
from functools import cached_property

from hyperboard.layouts.board import Board
from hyperboard.layouts.errors import InputError, quoted
from hyperboard.layouts.material import Material
from hyperboard.layouts.metrics import Metric
from hyperboard.layouts.orbits import Orbits, orbits_of

RULES = ("chess",)
BLOCK_AXES = 2  # a logical block spans the last axes, this many if there are enough


@dataclass(frozen=True)
class Game:
    board: Board
    rules: str = "chess"

    def __post_init__(self) -> None:
        if self.rules not in RULES:
            raise InputError(
                f"the rules {quoted(self.rules)} are not supported: choose from {', '.join(RULES)}"
            )


@dataclass(frozen=True)
class Ending:
    """A game, a metric, and material, which is normalized on the way in.

    The logical tensor has, for each side to move, one axis for the orbits of the key men and then
    an axis of squares for each other man, in the order of `men`.
    """

    game: Game
    material: Material
    metric: Metric

    def __post_init__(self) -> None:
        object.__setattr__(self, "material", self.material.normalized)
        if len(self.material) > self.board.squares:
            raise InputError(f"{self.material} does not fit on a {self.board} board")

    @property
    def board(self) -> Board:
        return self.game.board

    @property
    def name(self) -> str:
        """Such as `KQvKR.dtc` or `KQvKR.6x6.dtm`: unique among the tables of a folder."""
        board = [] if self.board == Board() else [str(self.board)]
        return ".".join([str(self.material), *board, self.metric.name])

    @classmethod
    def from_name(cls, name: str) -> "Ending":
        material, *options = name.split(".")
        board = Board.parse(options[0]) if len(options) > 1 else Board()
        ending = cls(Game(board), Material.parse(material), Metric.parse(name.rpartition(".")[2]))
        if ending.name != name:
            raise InputError(f"{quoted(name)} is not the name of a table, such as {ending.name}")
        return ending

    @cached_property
    def men(self) -> str:
        """The men in the order of the logical axes, such as `KknqQRB` for KQRBvKQN.

        Of the orders measured, Black's men before White's deflates best. His weakest come first
        because a further leading axis needs fewer ghosts when its man has few moves.
        """
        return "Kk" + self.material.black[:0:-1].lower() + self.material.white[1:]

    @property
    def key_count(self) -> int:
        """How many of the first men are reduced by symmetry. One man is always left over."""
        return min(2, len(self.men) - 1)

    @cached_property
    def orbits(self) -> Orbits:
        return orbits_of(self.board, self.men[: self.key_count])

    @property
    def orbit_cells(self) -> int:
        return int(self.board.squares ** (len(self.men) - self.key_count))

    @property
    def block_cells(self) -> int:
        return min(self.orbit_cells, int(self.board.squares**BLOCK_AXES))

    @property
    def cells(self) -> int:
        """The size of the logical tensor for one side to move."""
        return len(self.orbits) * self.orbit_cells

    def squares_of(self, cell: int) -> list[int]:
        """Return each man's square in a cell of the logical tensor."""
        others: list[int] = []
        for _ in self.men[self.key_count :]:
            cell, square = divmod(cell, self.board.squares)
            others.insert(0, square)
        return [*self.orbits.placements[cell].tolist(), *others]

    def with_men(self, men: str) -> "Ending":
        return replace(self, material=Material.of(men))

    @property
    def smaller(self) -> list["Ending"]:
        """The endings that one capture leads to."""
        victims = (letter for letter in self.men if letter not in "Kk")
        return list(dict.fromkeys(self.with_men(self.men.replace(v, "", 1)) for v in victims))
