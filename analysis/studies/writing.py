"""Lines with their variations, as indented text, as JSON and as PGN for any game."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from hyperboard.analysis.probing.notation import Notation, filled
from hyperboard.analysis.probing.pgn import WIDTH, pgn_game, remark
from hyperboard.analysis.studies.rivals import DUAL, TIME_LOSER, UNCLEAR, UNSETTLED
from hyperboard.analysis.studies.trees import DEFENCE, TRY, Step
from hyperboard.game.fen import Fen

_RIVALS = {DUAL: "dual", UNCLEAR: "also wins", TIME_LOSER: "loses time", UNSETTLED: "open"}
_LABELS = _RIVALS | {TRY: "try", DEFENCE: "or"}
_NAGS = {"!": " $1", "?": " $2", "": ""}
_INDENT = "    "


def _mark(step: Step) -> str:
    """A mate, or the only legal move, needs no praise."""
    is_mate = step.move.after.outcome() == "loss"
    if step.is_only and not is_mate and len(list(step.before.position.moves())) > 1:
        return "!"
    return "?" * (step.role == TRY)


def _ending(steps: Sequence[Step]) -> str:
    last = steps[-1].move.after
    if outcome := last.outcome():
        return "bare king" if last.result_by_baring else "stalemate" * (outcome == "draw")
    return "repeats" * (last.identity in {step.before.position.identity for step in steps})


def _turns(steps: Sequence[Step], notation: Notation) -> list[str]:
    return [
        notation.turn(step.before, step.move, not index) + _mark(step)
        for index, step in enumerate(steps)
    ]


def as_text(steps: Sequence[Step], notation: Notation, indent: str = _INDENT) -> Iterator[str]:
    """Yield lines of text. What may be played instead of a move stands indented below it."""
    start = 0
    for end, step in enumerate(steps, 1):
        if step.variations or end == len(steps):
            ending = _ending(steps) * (end == len(steps))
            yield from filled([*_turns(steps[start:end], notation), ending], WIDTH, indent)
            yield from _variations(step.variations, notation, indent + _INDENT)
            start = end


def _variations(lines: list[list[Step]], notation: Notation, indent: str) -> Iterator[str]:
    nested = [line for line in lines if any(step.variations for step in line)]
    flat = [line for line in lines if not any(step.variations for step in line)]
    order = list(_LABELS)
    flat.sort(key=lambda line: order.index(line[0].role))
    for role, group in groupby(flat, lambda line: line[0].role):
        words: list[str] = []
        for line in group:
            words[-1:] = [f"{word};" for word in words[-1:]]
            turns = [*_turns(line, notation), *filter(None, [_ending(line)])]
            words += [" ".join(turns[:2]), *turns[2:]]
        label = f"{_LABELS[role]}:"
        yield from filled([label, *words], WIDTH, indent, " " * (len(label) + 1))
    for line in nested:
        yield from as_text(line, notation, indent)


def as_json(steps: Sequence[Step], notation: Notation) -> list[dict[str, Any]]:
    return [
        {
            "san": notation.san(step.before.position, step.move),
            "uci": step.move.uci(),
            "role": step.role,
            "only": step.is_only,
            "variations": [as_json(line, notation) for line in step.variations],
        }
        for step in steps
    ]


def _movetext(steps: Sequence[Step]) -> Iterator[str]:
    is_first = True
    for step in steps:
        yield Notation().turn(step.before, step.move, is_first) + _NAGS[_mark(step)]
        is_labelled = step.role in _RIVALS
        if is_labelled:
            yield remark(_LABELS[step.role])
        for line in step.variations:
            yield from ("(", *_movetext(line), ")")
        is_first = is_labelled or bool(step.variations)


def as_pgn(tags: Mapping[str, str], start: Fen, comment: str, steps: Sequence[Step]) -> str:
    return pgn_game(tags, start, comment, _movetext(steps))
