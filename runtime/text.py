"""Reading the text files that people save, whatever their encoding and line ends."""

import io
import re
import sys
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from hyperboard.runtime.errors import InputError
from hyperboard.runtime.paths import user_path

MOST_LINE_CHARACTERS = 10_000
MOST_UNREADABLE_CHARACTERS = 20_000_000  # with more, a file is refused rather than read past them
COMMENTS = ("#", "//", "%", ";", "```")

_NARROW = ("ascii", "utf_8", "cp1252", "latin_1")
_WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
_BEYOND_ASCII = re.compile("[\x80-\xff]+")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # copied from a terminal
_NUL = "it holds a NUL, so it is damaged or not a text file"
_PLAIN = str.maketrans(
    dict.fromkeys("\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\u00ad\x1a")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"')
    | dict.fromkeys("\u2018\u2019", "'")
)


class Line(NamedTuple):
    number: int
    text: str  # stripped; of an overlong line, only the start
    fault: str = ""  # why it cannot be used


def plain(text: str) -> str:
    """Undo what word processors and web pages do to dashes, quotes and spaces."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)


def _encoding(data: bytes, choices: tuple[str, ...], sample_bytes: int) -> str:
    """A FEN is no prose, so the sample may be ten times as disorderly as the library's default."""
    from charset_normalizer import from_bytes  # slow to import, and most calls read no file

    matches = from_bytes(data, 1, sample_bytes, 2.0, list(choices), preemptive_behaviour=False)
    if (best := matches.best()) is None:
        raise UnicodeError
    return best.encoding


def _word(found: re.Match[str]) -> str:
    """Files that were joined may differ in their encodings, so each word has its own."""
    return (data := found[0].encode("latin_1")).decode(_encoding(data, _NARROW, 0))


def _lines(text: TextIO, most_characters: int) -> Iterator[Line]:
    unreadable = 0
    for number, line in enumerate(iter(lambda: text.readline(most_characters), ""), 1):
        fault, rest = _NUL * ("\0" in line.rstrip("\0")), line
        while len(rest) == most_characters and not rest.endswith("\n"):
            fault, rest = f"longer than {most_characters:,} characters", text.readline(len(rest))
            if (unreadable := unreadable + len(rest)) > MOST_UNREADABLE_CHARACTERS:
                raise UnicodeError
        line = _BEYOND_ASCII.sub(_word, line) if text.encoding == "latin_1" else line
        yield Line(number, _COLOUR.sub("", line).strip().strip("\ufeff\ufffd\x1a\0").strip(), fault)


def read_lines(path: str, most_characters: int = MOST_LINE_CHARACTERS) -> Iterator[Line]:
    """Yield all of a file's lines as they arrive. `-` is standard input."""
    source = sys.stdin.fileno() if path == "-" else user_path(path)
    try:
        with open(source, "rb", closefd=path != "-") as raw:
            # Only wide characters hold NULs: without that hint, a short Windows file is taken for
            # UTF-16. Latin-1 hands the bytes of the others on as they are.
            start = (start := raw.peek())[: len(start) // 4 * 4]
            found = _encoding(start, _NARROW + _WIDE, 512) if b"\0" in start else ""
            text = io.TextIOWrapper(raw, found if found in _WIDE else "latin_1", "replace")
            yield from _lines(text, most_characters)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not a text file") from None


def entries_of(path: str, comments: tuple[str, ...] = COMMENTS) -> Iterator[Line]:
    """Yield the lines that are neither blank nor comments, and those with a fault."""
    for line in read_lines(path):
        is_remark = line.text.lstrip('"').startswith(comments)
        if line.fault or (line.text.strip(",;\"' \t") and not is_remark):
            yield line


def lines_of(path: str, comments: tuple[str, ...] = COMMENTS) -> Iterator[tuple[int, str]]:
    """Like `entries_of`, for a file that is of use only as a whole: a fault refuses it."""
    for number, text, fault in entries_of(path, comments):
        if fault:
            raise InputError(f"{path}, line {number}: {fault}")
        yield number, text
