"""What comes with a FEN from a web site or a program: its address, and signs of another game."""

import re
from urllib.parse import unquote

from hyperboard.game.rules import CHESS, RULES, Rules
from hyperboard.runtime.errors import InputError, quoted

_ORTHODOX = ("standard", "fromposition", "chess960", "normal")
_OTHERS = "|".join(
    [name for rules in RULES.values() if rules != CHESS for name in (rules.name, *rules.synonyms)]
    + ["atomic|crazyhouse|horde|king-?of-?the-?hill|racing-?kings|(?:three|3)-?check|losers|duck"]
)
_ANY_SIGN = re.compile(r"[%?~+\[:.vV]")  # most FENs are spared the rest
_LICHESS = r"/(?:analysis|editor)/(?:(?![kqrbnp0-9]+/)([a-z0-9]+)/)?"  # a game's name is no rank
_NAMED = re.compile(
    rf"(?i)[?&]variant=([\w-]+)|(?:/|\bvariant[\s\"]+)({_OTHERS})(?![^/?\s\";])"
    rf"|lichess\.org{_LICHESS}"
)
_AROUND_THE_FEN = re.compile(rf"(?i){_LICHESS}|[?&]fen=|[?&]\w+=[^\s&]*")
_MARKS = {
    "crazyhouse": re.compile(r"/\w+\[[\w-]*\]"),  # a pocket
    "three-check": re.compile(r"[\s_,;][wbWB][-\w\s,;]{0,24}?[\s_,;]\+?[0-3]\+[0-3](?![^\W_])"),
}


def check_game(name: str, rules: Rules) -> None:
    """Refuse a position that is said to be of another game than the one being read."""
    meant = CHESS.name if name.lower() in _ORTHODOX else name
    if not rules.is_called(meant):
        known = [f"give --rules {one.name}" for one in RULES.values() if one.is_called(meant)]
        advice = known[0] if known else "no --rules play that game"
        raise InputError(f"the position is from {quoted(name)}, not {rules.name}: {advice}")


def without_address(text: str, rules: Rules) -> str:
    """Free a FEN from any web address around it, and refuse one of another game."""
    if not _ANY_SIGN.search(text):
        return text
    if re.search(r"fen=[^\s&]*\+[wb]\b", text):  # a form writes a space as +
        text = text.replace("+", " ")
    text = unquote(text).replace("~", "")  # the mark of a promoted man
    if rules != CHESS:
        text = text.replace("[]", "")  # some programs give every variant a pocket
    names = [name for found in _NAMED.findall(text) for name in found if name]
    for name in names + [name for name, marks in _MARKS.items() if marks.search(text)]:
        check_game(name, rules)
    return _AROUND_THE_FEN.sub(" ", text)
