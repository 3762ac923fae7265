"""Reading the text files that people save, whatever their encoding and line ends."""

import codecs
import io
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

MOST_LINE_CHARACTERS = 10_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PLAIN = str.maketrans(
    dict.fromkeys("\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\u00ad\x1a")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"')
    | dict.fromkeys("\u2018\u2019", "'")
)


def _as_windows_text(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("hyperboard-cp1252", _as_windows_text)


class TextError(ValueError):
    """A file cannot be read as text."""


def plain(text: str) -> str:
    """Undo what word processors and web pages do to dashes, quotes and spaces."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if re.match(rb"(?:[^\0]\0){2}", start):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){2}", start) else "utf-8"


@contextmanager
def opened(path: str) -> Iterator[TextIO]:
    """Open a text file for reading, in whichever encoding it has. `-` is standard input."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as raw:
            yield io.TextIOWrapper(raw, _encoding(raw.peek(4)), "hyperboard-cp1252")
    except BrokenPipeError:  # the caller's output, not our input
        raise
    except OSError as error:
        raise TextError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise TextError(f"{path} is not a text file") from None


def lines_of(
    path: str, comments: tuple[str, ...] = ("#", "//", "%", ";")
) -> Iterator[tuple[int, str]]:
    """Yield a file's numbered lines, stripped, without blank ones and comments."""
    with opened(path) as text:
        for number, line in enumerate(iter(lambda: text.readline(MOST_LINE_CHARACTERS), ""), 1):
            if "\0" in line.rstrip("\0"):
                raise TextError(f"{path} is not a text file")
            if len(line) == MOST_LINE_CHARACTERS and not line.endswith("\n"):
                raise TextError(
                    f"{path}, line {number}: longer than {MOST_LINE_CHARACTERS:,} characters"
                )
            line = line.strip().strip("\ufeff\x1a\0").strip()
            if line.strip(",;\"' \t") and not line.lstrip('"').startswith(comments):
                yield number, line
