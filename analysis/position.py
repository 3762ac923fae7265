"""One position, and the moves that can be played in it."""

from collections.abc import Iterator
from typing import NamedTuple

from hyperboard.analysis.rays import gaps_of, rays_of
from hyperboard.layouts.board import Board
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.men import WHITE


class Position(NamedTuple):
    board: Board
    men: str  # FEN letters
    squares: tuple[int, ...]  # [man]
    side: int  # to move

    @classmethod
    def in_cell(cls, ending: Ending, side: int, cell: int) -> "Position":
        """Return the position in a cell of the logical tensor."""
        return cls(ending.board, ending.men, tuple(ending.squares_of(cell)), side)

    def is_legal(self) -> bool:
        return len(set(self.squares)) == len(self.men) and not self.is_attacked(1 - self.side)

    def is_attacked(self, side: int) -> bool:
        """Say whether a side's king could be taken."""
        king = self.squares[self.men.index("Kk"[side])]
        for letter, square in zip(self.men, self.squares, strict=True):
            if letter.islower() != side:
                gap = gaps_of(self.board, letter)[square].get(king)
                if gap is not None and gap.isdisjoint(self.squares):
                    return True
        return False

    def moves(self) -> Iterator["Move"]:
        """Yield the legal moves."""
        for man, (letter, origin) in enumerate(zip(self.men, self.squares, strict=True)):
            if letter.islower() != self.side:
                continue
            for ray in rays_of(self.board, letter)[origin]:
                for target in ray:
                    after = self._after(man, target)
                    if after and not after.is_attacked(self.side):
                        yield Move(letter, origin, target, len(after.men) < len(self.men), after)
                    if target in self.squares:
                        break

    def _after(self, man: int, target: int) -> "Position | None":
        men, squares = self.men, list(self.squares)
        squares[man] = target
        if target in self.squares:
            victim = self.squares.index(target)
            if men[victim].islower() == self.side:
                return None
            men = men[:victim] + men[victim + 1 :]
            del squares[victim]
        return Position(self.board, men, tuple(squares), 1 - self.side)

    def with_colours_swapped(self) -> "Position":
        return self._replace(men=self.men.swapcase(), side=1 - self.side)

    def fen(self) -> str:
        letters = dict(zip(self.squares, self.men, strict=True))
        rows = []
        for rank in reversed(range(self.board.ranks)):
            row, gap = "", 0
            for square in range(rank * self.board.files, (rank + 1) * self.board.files):
                if square in letters:
                    row, gap = f"{row}{gap or ''}{letters[square]}", 0
                else:
                    gap += 1
            rows.append(f"{row}{gap or ''}")
        return f"{'/'.join(rows)} {'w' if self.side == WHITE else 'b'} - -"

    def san(self, move: "Move") -> str:
        """Write a legal move in standard algebraic notation."""
        name = self.board.square_name
        origin = name(move.origin)
        rivals = [
            name(other.origin)
            for other in self.moves()
            if (other.man, other.target) == (move.man, move.target) and other.origin != move.origin
        ]
        hint = next(
            part
            for part in ("", origin[0], origin[1:], origin)
            if not any(part in ("", rival[0], rival[1:]) for rival in rivals)
        )
        mark = ""
        if move.after.is_attacked(move.after.side):
            mark = "+" if any(move.after.moves()) else "#"
        return f"{move.man.upper()}{hint}{'x' * move.captures}{name(move.target)}{mark}"


class Move(NamedTuple):
    man: str
    origin: int
    target: int
    captures: bool
    after: Position

    def uci(self) -> str:
        return "".join(map(self.after.board.square_name, (self.origin, self.target)))
