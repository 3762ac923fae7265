"""The men on the board, as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from hyperboard.layouts.errors import InputError, quoted
from hyperboard.layouts.gbr import sides_of_gbr
from hyperboard.layouts.men import MEN

MOST_MEN = 9
_ORDER = "".join(MEN)
_SEPARATOR = re.compile(r"VERSUS|VS\.?|V\.?|[-_:/\u2010-\u2015\u2212]")


def _in_order(letters: Iterable[str]) -> str:
    return "".join(sorted(letters, key=_ORDER.index))


@dataclass(frozen=True)
class Material:
    """Each side's men in capitals, in the order KQRBNP."""

    white: str
    black: str

    @classmethod
    def of(cls, men: str) -> "Material":
        """Collect men given as FEN letters, in any order."""
        for letter in men:
            if letter not in _ORDER + _ORDER.lower():
                raise InputError(f"unknown man {quoted(letter)}: the men are {', '.join(MEN)}")
        if len(men) > MOST_MEN:
            raise InputError(f"{len(men)} men are too many: the limit is {MOST_MEN}")
        for king, colour in (("K", "White"), ("k", "Black")):
            if men.count(king) != 1:
                raise InputError(f"{colour} must have one king, and has {men.count(king)}")
        white = _in_order(filter(str.isupper, men))
        return cls(white, _in_order(letter.upper() for letter in men if letter.islower()))

    @classmethod
    def parse(cls, text: str) -> "Material":
        """Read `KQvKR`, `KQKR`, `kqkr`, `KQ-KR`, `K+Q vs K+R` and the like, or a GBR code."""
        letters = re.sub(r"[\s+'\"\u2018-\u201d]", "", unicodedata.normalize("NFKC", text)).upper()
        sides = _SEPARATOR.split(letters)
        if len(sides) == 1 and (second_king := letters.find("K", 1)) > 0:
            sides = [letters[:second_king], letters[second_king:]]
        try:
            sides = list(sides_of_gbr(letters) or sides)
            if len(sides) != 2:
                raise InputError("write both sides with their kings, such as KQvKR")
            return cls.of(sides[0] + sides[1].lower())
        except InputError as error:
            raise InputError(f"material {quoted(text)}: {error}") from None

    def __str__(self) -> str:
        return f"{self.white}v{self.black}"

    def __len__(self) -> int:
        return len(self.white) + len(self.black)

    @property
    def men(self) -> str:
        """All men as FEN letters."""
        return self.white + self.black.lower()

    @property
    def normalized(self) -> "Material":
        """The colouring that tables are stored in: White has more men, or else the better ones."""
        sides = sorted((self.white, self.black), key=lambda s: (-len(s), *map(_ORDER.index, s)))
        return Material(*sides)
