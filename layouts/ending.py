"""What one table is about, and its logical tensor, which no layout or file setting changes."""

from dataclasses import dataclass, replace
from functools import cached_property

from hyperboard.layouts.arrays import Ints
from hyperboard.layouts.board import Board
from hyperboard.layouts.errors import InputError, quoted
from hyperboard.layouts.material import Material
from hyperboard.layouts.men import PAWNS, PROMOTIONS
from hyperboard.layouts.metrics import Metric
from hyperboard.layouts.orbits import MOST_KEY_PLACEMENTS, Orbits, orbits_of, symmetries_for

RULES = ("chess",)
BLOCK_AXES = 2  # a logical block spans the last axes, this many if there are enough
DOUBLE_STEP_RANKS = 6  # from this height on, a board has the double step by default
LEAST_DOUBLE_STEP_RANKS = 5  # on a lower board it would end on the last rank or beyond
_STEP_NAMES = {False: "single", True: "double"}


@dataclass(frozen=True)
class Game:
    board: Board
    rules: str = "chess"
    double_step: bool | None = None  # None becomes the board's default

    def __post_init__(self) -> None:
        if self.rules not in RULES:
            raise InputError(
                f"the rules {quoted(self.rules)} are not supported: choose from {', '.join(RULES)}"
            )
        if self.double_step is None:
            object.__setattr__(self, "double_step", self.board.ranks >= DOUBLE_STEP_RANKS)
        if self.double_step and self.board.ranks < LEAST_DOUBLE_STEP_RANKS:
            raise InputError(
                f"a double step needs {LEAST_DOUBLE_STEP_RANKS} ranks, "
                f"and the board {self.board} has {self.board.ranks}"
            )

    @property
    def has_usual_steps(self) -> bool:
        return self == replace(self, double_step=None)


@dataclass(frozen=True)
class Ending:
    """A game, a metric, and material, which is normalized on the way in.

    The logical tensor has, for each side to move, one axis for the orbits of the key men and then
    an axis of squares for each other man, in the order of `men`. The key men are the pawns, or the
    kings if there are none.
    """

    game: Game
    material: Material
    metric: Metric

    def __post_init__(self) -> None:
        object.__setattr__(self, "material", self.material.normalized)
        board, pawns = self.board, self.pawns
        if not pawns:  # so that games which differ only in their pawns share this table
            object.__setattr__(self, "game", replace(self.game, double_step=None))
        if len(self.material) > board.squares or pawns > board.squares - 2 * board.files:
            raise InputError(f"{self.material} does not fit on a {board} board")
        if board.squares**pawns > MOST_KEY_PLACEMENTS:
            most = max(n for n in range(pawns) if board.squares**n <= MOST_KEY_PLACEMENTS)
            raise InputError(f"{self.material} has {pawns} pawns: the limit on {board} is {most}")

    @property
    def board(self) -> Board:
        return self.game.board

    @property
    def name(self) -> str:
        """Such as `KQvKR.dtc` or `KPvK.6x6.single.dtm`: unique among the tables of a folder."""
        board = [] if self.board == Board() else [str(self.board)]
        steps = [] if self.game.has_usual_steps else [_STEP_NAMES[bool(self.game.double_step)]]
        return ".".join([str(self.material), *board, *steps, self.metric.name])

    @classmethod
    def from_name(cls, name: str) -> "Ending":
        material, *options = name.split(".")
        metric = Metric.parse(options.pop() if options else "")
        double_step = next((step for step, word in _STEP_NAMES.items() if word in options), None)
        board = Board.parse(options[0]) if len(options) > (double_step is not None) else Board()
        ending = cls(Game(board, double_step=double_step), Material.parse(material), metric)
        if ending.name != name:
            raise InputError(f"{quoted(name)} is not the name of a table, such as {ending.name}")
        return ending

    @property
    def pawns(self) -> int:
        return str(self.material).count("P")

    @cached_property
    def men(self) -> str:
        """The men in the order of the logical axes: `KknqQRB` for KQRBvKQN, `PKkrR` for KRPvKR.

        Of the orders measured, Black's men before White's deflates best. His weakest come first
        because a further leading axis needs fewer ghosts when its man has few moves.
        """
        white, black = self.material.white, self.material.black.lower()
        pieces = black[:0:-1].replace("p", "") + white[1:].replace("P", "")
        pawns = "P" * white.count("P") + "p" * black.count("p")
        return pawns + "Kk" + pieces

    @property
    def key_count(self) -> int:
        """How many of the first men are reduced by symmetry. One man is always left over."""
        return self.pawns or min(2, len(self.men) - 1)

    @property
    def symmetries(self) -> Ints:
        return symmetries_for(self.board, self.men)

    @cached_property
    def orbits(self) -> Orbits:
        return orbits_of(self.board, self.men[: self.key_count], bool(self.game.double_step))

    @property
    def stages(self) -> list[range]:
        """The spans of the pawns' advancement that are solved one after the other.

        Where a pawn move ends the count, the result that it leads to must be known beforehand.
        """
        least, most = (int(self.orbits.advancement[n]) for n in (0, self.orbits.ordinary - 1))
        if self.metric.pawns_reset:
            return [range(n, n + 1) for n in range(most, least - 1, -1)]
        return [range(least, most + 1)]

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
    def level(self) -> tuple[int, int]:
        """Sorts an ending after all that it leads to."""
        return len(self.material), self.pawns

    @property
    def smaller(self) -> list["Ending"]:
        """The endings that one capture or promotion, or both in one move, lead to."""
        men = self.men
        found = [men.replace(victim, "", 1) for victim in men if victim not in "Kk"]
        for pawn, pieces in zip(PAWNS, (PROMOTIONS, PROMOTIONS.lower()), strict=True):
            victims = [man for man in men if man in pieces.swapcase()]
            for left in [men, *(men.replace(victim, "", 1) for victim in victims)]:
                found += [left.replace(pawn, piece, 1) for piece in pieces if pawn in left]
        return list(dict.fromkeys(map(self.with_men, found)))
