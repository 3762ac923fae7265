"""Manifests: lists of tables' digests, one `DIGEST  NAME` a line, to keep or to mail."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError, quoted
from hyperboard.runtime.text import MOST_LINE_CHARACTERS, lines_of

KNOWN = Path(__file__).with_name("known.manifest")

_NAME = r"(?<![0-9A-Za-z])[A-Z]+v[A-Z]+(?:\.[\w=+,-]{1,120}){0,12}?\.dt[a-z0-9]{1,8}(?![0-9A-Za-z])"
_DIGEST = r"(?<![0-9A-Za-z])[0-9A-Fa-f]{64}(?![0-9A-Za-z])"
_SHRED = r"[0-9A-Fa-f]{8,}"  # perhaps of a digest that was cut or garbled


def _unfolded_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Join the lines that quoted-printable mail has broken with `=`, and undo its `=3D`."""
    start = ""
    for number, line in lines_of(str(path)):
        if line.endswith("=") and len(start) < MOST_LINE_CHARACTERS:
            start += line[:-1]
        else:
            yield number, (start + line).replace("=3D", "=")
            start = ""
    if start:
        yield number, start


def _items(path: Path) -> Iterator[tuple[int, str, str, bool]]:
    """Yield each digest and name: its line, kind and text, and whether that line has a name."""
    for number, line in _unfolded_lines(path):
        has_name = re.search(_NAME, line) is not None
        shreds = re.findall(_SHRED, re.sub(_DIGEST, "", line))
        is_prose = not has_name and not re.fullmatch(_SHRED, line.lstrip("> "))
        if (digits := sum(map(len, shreds))) >= (32 if is_prose else 16):
            fault = f"not {digits}" if digits != 64 else "in one word of their own"
            raise InputError(f"{path}, line {number}: a digest has 64 digits, {fault}")
        for match in re.finditer(f"(?P<digest>{_DIGEST})|(?P<name>{_NAME})", line):
            yield number, str(match.lastgroup), match[0], has_name


def read_manifest(path: Path) -> dict[str, str]:
    """Return each table's digest by its name.

    Mail may quote lines, wrap them and surround them with prose, so only digests and names are
    read, and each must have the other on its own line or the next.
    """
    digests: dict[str, str] = {}
    waiting: dict[str, tuple[int, str]] = {}  # "digest" or "name" -> its line and text
    since = last = 0  # pairs have run over the ends of the lines from `since` on
    for number, kind, text, has_name in _items(path):
        if "digest" in waiting and (kind == "digest" or waiting["digest"][0] < number - 1):
            break
        if "name" in waiting and waiting["name"][0] < number - (not has_name):
            del waiting["name"]  # it was only mentioned
        since, last = since if waiting or number == last else number, number
        waiting[kind] = number, text
        if len(waiting) == 2:
            name, digest = waiting.pop("name")[1], waiting.pop("digest")[1].lower()
            if digests.setdefault(name, digest) != digest:
                raise InputError(f"{path}, line {number}: a second digest for {quoted(name)}")
    if "digest" in waiting:
        raise InputError(f"{path}, line {since}: a digest has no name")
    if not digests:
        raise InputError(f"{path} is not a manifest: it lists no digest")
    return digests


_read_once = cache(read_manifest)


def known_digest(ending: Ending) -> str | None:
    """Return the digest that this project has checked, if it has."""
    return _read_once(KNOWN).get(ending.name)
