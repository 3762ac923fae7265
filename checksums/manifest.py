"""Manifests: lists of tables' digests, one `DIGEST  NAME` a line, to keep or to mail."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError, quoted
from hyperboard.runtime.text import MOST_LINE_CHARACTERS, lines_of

KNOWN = Path(__file__).with_name("known.manifest")

_DIGEST = r"(?<![0-9A-Za-z])[0-9A-Fa-f]{32,}(?![0-9A-Za-z])"
_NAME = r"(?<![0-9A-Za-z])[A-Z]+v[A-Z]+(?:\.[\w=+,-]{1,120}){0,12}?\.dt[a-z0-9]+"


def manifest_line(name: str, digest: str) -> str:
    return f"{digest}  {name}"


def _unfolded_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Join the lines that quoted-printable mail has broken with `=`."""
    start = ""
    for number, line in lines_of(str(path)):
        if line.endswith("=") and len(start) < MOST_LINE_CHARACTERS:
            start += line[:-1]
        else:
            yield number, start + line
            start = ""
    if start:
        yield number, start


def read_manifest(path: Path) -> dict[str, str]:
    """Return each table's digest by its name.

    Mail may quote lines, wrap them and surround them with prose, so only digests and names are
    read, and each must have the other on its own line or the next.
    """
    digests: dict[str, str] = {}
    waiting: dict[str, tuple[int, str]] = {}  # "digest" or "name" -> its line and text
    for number, line in _unfolded_lines(path):
        for match in re.finditer(f"(?P<digest>{_DIGEST})|(?P<name>{_NAME})", line):
            kind, text = str(match.lastgroup), match[0]
            if kind == "digest" and len(text) != 64:
                raise InputError(f"{path}, line {number}: a digest has 64 digits, not {len(text)}")
            if "digest" in waiting and (kind == "digest" or waiting["digest"][0] < number - 1):
                raise InputError(f"{path}, line {waiting['digest'][0]}: a digest has no name")
            if "name" in waiting and (
                waiting["name"][0] < number - 1 or _has_both(line, waiting, number)
            ):
                del waiting["name"]  # it was only mentioned
            waiting[kind] = number, text
            if len(waiting) == 2:
                name, digest = waiting.pop("name")[1], waiting.pop("digest")[1].lower()
                if digests.setdefault(name, digest) != digest:
                    raise InputError(f"{path}, line {number}: a second digest for {quoted(name)}")
    if "digest" in waiting:
        raise InputError(f"{path}, line {waiting['digest'][0]}: a digest has no name")
    if not digests:
        raise InputError(f"{path} is not a manifest: it lists no digest")
    return digests


def _has_both(line: str, waiting: dict[str, tuple[int, str]], number: int) -> bool:
    """Say whether a new line has a name of its own, and so needs none from the line before."""
    return waiting["name"][0] < number and re.search(_NAME, line) is not None


@cache
def _known() -> dict[str, str]:
    return read_manifest(KNOWN)


def known_digest(ending: Ending) -> str | None:
    """Return the digest that this project has checked, if it has."""
    return _known().get(ending.name)
