"""Printing a list of positions as text, JSON, EPD or PGN."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from hyperboard.analysis.mining.listing import WRITERS, Entry
from hyperboard.runtime.errors import InputError


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=WRITERS, help="default: text")


def add_discount(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ignore-time-losers",
        action="store_true",
        help="a winning move is no dual if the defender can force a return to the main line",
    )


def format_of(options: Namespace) -> str:
    if options.json and options.format not in (None, "json"):
        raise InputError(f"--json and --format {options.format} contradict each other")
    return "json" if options.json else options.format or "text"


def print_list(options: Namespace, entries: Iterable[Entry], title: str) -> int:
    """Print entries as they come, and return how many there were. `title` is PGN's event."""
    write, printed = WRITERS[format_of(options)], 0
    for entry in entries:
        print(write(entry, title))
        printed += 1
    return printed
