"""Writing a game in PGN, whatever its board and rules."""

from collections.abc import Iterable, Mapping

from hyperboard.analysis.probing.notation import filled
from hyperboard.game import castling
from hyperboard.game.fen import Fen
from hyperboard.game.rules import CHESS, RULES, Game

WIDTH = 80
_ROSTER = {
    "Event": "?",
    "Site": "?",
    "Date": "????.??.??",
    "Round": "?",
    "White": "?",
    "Black": "?",
    "Result": "*",
}


def remark(text: str) -> str:
    """Return a comment, or nothing if there is no text."""
    return " ".join(["{", *text.replace("}", "").split(), "}"] * bool(text))


def _variant(game: Game) -> dict[str, str]:
    if (rules := game.rules) != CHESS:
        return {"Variant": rules.name.title() if rules.name in RULES else rules.name}
    is_usual = not game.castling or set(game.castling) <= set(castling.parse(game.board, "KQkq"))
    return {} if is_usual else {"Variant": "Chess960"}


def pgn_game(tags: Mapping[str, str], start: Fen, comment: str, movetext: Iterable[str]) -> str:
    """Lines break between the parts of `movetext`. Printed, the game ends with a blank line."""
    tags = _ROSTER | dict(tags) | {"SetUp": "1", "FEN": str(start)} | _variant(start.position.game)
    escaped = {name: text.replace("\\", "\\\\").replace('"', '\\"') for name, text in tags.items()}
    moves = filled([remark(comment), *movetext, tags["Result"]], WIDTH)
    return "\n".join([*(f'[{name} "{text}"]' for name, text in escaped.items()), "", *moves, ""])
