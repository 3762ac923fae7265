"""The code of Guy, Blandford and Roycroft, by which studies are indexed.

Four digits count the queens, rooks, bishops and knights: 1 for each of White's and 3 for each of
Black's, or 9 if a side has more than two. After a point come White's pawns and Black's.
"""

import re

from hyperboard.runtime.errors import InputError

_PIECES = "QRBN"
_CODE = re.compile(r"\s*\[?[+=]?([0-9]{4})(?:\.([0-9])([0-9]))?\]?\s*")


def sides_of_gbr(text: str) -> tuple[str, str] | None:
    """Return White's men and Black's, or None if the text does not look like a GBR code."""
    if not (match := _CODE.fullmatch(text)):
        return None
    if "9" in match[1]:
        raise InputError("a 9 in a GBR code does not say whose men they are: write KNNNvK or so")
    white = black = "K"
    for piece, digit in zip(_PIECES, map(int, match[1]), strict=True):
        white, black = white + piece * (digit % 3), black + piece * (digit // 3)
    return white + "P" * int(match[2] or 0), black + "P" * int(match[3] or 0)


def gbr_of(white: str, black: str) -> str | None:
    """Return None for men that the code cannot express."""
    if any(re.fullmatch("K[QRBNP]*", side) is None for side in (white, black)):
        return None
    counts = [(white.count(piece), black.count(piece)) for piece in _PIECES]
    digits = "".join(str(9 if max(w, b) > 2 else w + 3 * b) for w, b in counts)
    return f"{digits}.{white.count('P')}{black.count('P')}"
