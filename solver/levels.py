"""One side's decided positions by value, as the passes so far have left them."""

from hyperboard.layouts.partition import Division
from hyperboard.solver import codec
from hyperboard.solver.seeds import are_coded
from hyperboard.solver.sparse import NO_ENTRIES, Entries


class Levels:
    """It maps values to entries. In a large share, those that are put away are compressed."""

    def __init__(self, division: Division) -> None:
        self._line_words, self._are_coded = division.layout.squares, are_coded(division)
        self._open: dict[int, Entries] = {}
        self._coded: dict[int, bytes] = {}

    def __getitem__(self, code: int) -> Entries:
        if code not in self._open and code in self._coded:
            self._open[code] = codec.decode(self._coded[code], self._line_words)
        return self._open.get(code, NO_ENTRIES)

    def __setitem__(self, code: int, cells: Entries) -> None:
        self._open[code] = cells
        self._coded.pop(code, None)

    def put_away(self, kept: range) -> None:
        for code in [one for one in self._open if self._are_coded and one not in kept]:
            cells = self._open.pop(code)
            if code not in self._coded:
                self._coded[code] = codec.encode(cells, self._line_words)
