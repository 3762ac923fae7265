"""`hyperboard cook`."""

import shlex
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.studies.cooks import Examiner, Finding
from hyperboard.analysis.studies.pgn import Record, read_games
from hyperboard.commands import listing, positions
from hyperboard.commands import options as shared
from hyperboard.commands.output import columns, emit, note
from hyperboard.game.men import SIDE_NAMES
from hyperboard.runtime.errors import HyperboardError, InputError
from hyperboard.runtime.units import counted
from hyperboard.storage.folder import options_of

_VERBS = {"win": "wins", "draw": "draws", "loss": "loses"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.pgn", help="studies or games; - is standard input")
    parser.add_argument("--main-line", action="store_true", help="leave out the variations")
    listing.add_discount(parser)
    shared.add_table_options(parser)
    listing.add_format(parser)
    positions.add_syzygy(parser)


def _printable(text: str) -> str:
    """Keep a file's text from steering the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)[:200]


def _title(record: Record) -> str:
    tags = (record.game.headers.get(tag, "") for tag in ("White", "Black", "Event", "Date"))
    return ", ".join(filter(None, (_printable(tag).strip("?. ") for tag in tags)))


def _in_words(finding: Finding) -> str:
    side, result, others = SIDE_NAMES[finding.side].title(), finding.result, finding.alternatives
    listed = ", ".join(others)
    verb = _VERBS[result] if len(others) == 1 else result
    if finding.kind == "wrong_stipulation":
        words = f"wrong stipulation: {side} is to {finding.other_result}, but {_VERBS[result]}"
    elif finding.kind == "throws_away":
        words = f"{finding.move} throws away the {result}: it {_VERBS[str(finding.other_result)]}"
        words += f", and {listed} {verb}" * bool(others)
    else:
        words = f"second solution: beside {finding.move}, {listed} also {verb}"
    return words + f" (in the variation {finding.variation})" * bool(finding.variation)


def _fields(finding: Finding) -> dict[str, Any]:
    other = {"wrong_stipulation": "stipulated", "throws_away": "result_after"}.get(finding.kind)
    return {
        "kind": finding.kind,
        "fen": str(finding.fen),
        "side": SIDE_NAMES[finding.side],
        "result": finding.result,
        **({other: finding.other_result} if other else {}),
        "move": finding.move,
        "alternatives": finding.alternatives,
        "variation": finding.variation,
    }


def _print_findings(options: Namespace, about: dict[str, Any], findings: list[Finding]) -> None:
    name = f"Game {about['game']}, line {about['line']}" + f": {about['title']}" * bool(
        about["title"]
    )
    if options.format == "text":
        lines = [f"  {_in_words(finding)}\n    {finding.fen}" for finding in findings]
        print(name, *lines, sep="\n")
        return
    entries = (
        Entry(f.fen.position, about | _fields(f), f"{name}: {_in_words(f)}") for f in findings
    )
    listing.print_list(options, entries, name)


def _remark(options: Namespace, text: str) -> None:
    if not options.json:
        (print if options.format == "text" else note)(text)


def _print_missing(options: Namespace, examiner: Examiner) -> None:
    wanted = sorted(examiner.missing.items(), key=lambda m: (-m[1], m[0].level, m[0].name))
    rows = []
    for ending, games in wanted:
        folder = ["--dir", options.dir] if options.dir else []
        command = shlex.join(
            ["hyperboard", "solve", str(ending.material), *options_of(ending), *folder]
        )
        rows.append([f"  {ending.material}", counted(games, "game"), command])
        emit(options, {"kind": "missing", "material": str(ending.material), "games": games}, "")
    if rows:
        _remark(options, "Missing tables, the most wanted first:\n" + columns(rows, left=3))


def run(options: Namespace) -> int:
    positions.require_standard_game(options, "cook")
    options.format = listing.format_of(options, shared.game_of(options))
    options.json = options.format == "json"
    games, broken, kinds = 0, 0, Counter[str]()
    with positions.oracle_of(options) as oracle:
        examiner = Examiner(oracle, options.ignore_time_losers, options.main_line)
        for games, record in enumerate(read_games(options.file), 1):
            about = {"game": games, "line": record.line_number, "title": _title(record)}
            errors, findings = record.errors, []
            try:
                findings = examiner.findings(record.game)
            except HyperboardError as error:
                errors = [*errors, str(error)]
            if findings:
                kinds.update(finding.kind for finding in findings)
                _print_findings(options, about, findings)
            if errors:
                broken += 1
                emit(options, about | {"kind": "error", "error": errors[0]}, "")
                note(
                    f"hyperboard: game {games}, line {record.line_number}: {_printable(errors[0])}"
                )
    if not games:
        raise InputError(f"{options.file} holds no game in PGN")
    _print_missing(options, examiner)
    _remark(
        options,
        f"{counted(games, 'game')}{f' ({broken:,} not read to the end)' * bool(broken)}, "
        f"{counted(examiner.positions, 'position')} in the tables: "
        f"{counted(kinds['wrong_stipulation'], 'wrong stipulation')}, "
        f"{counted(kinds['throws_away'], 'result')} thrown away, "
        f"{counted(kinds['second_solution'], 'second solution')}.",
    )
    return 2 if broken else 0
