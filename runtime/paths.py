"""Paths as users give them."""

import os
from pathlib import Path

from hyperboard.runtime.errors import InputError, quoted

_MOST_PATH_BYTES, _MOST_NAME_BYTES = 4095, 255


def user_path(given: str | os.PathLike[str]) -> Path:
    """Expand `~`, and refuse a path that no file can have."""
    text = os.fspath(given)
    names = (path := os.fsencode(text)).split(b"/")
    if b"\0" in path or len(path) > _MOST_PATH_BYTES or max(map(len, names)) > _MOST_NAME_BYTES:
        raise InputError(f"the path {quoted(text)} is too long, or holds a NUL")
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise InputError(f"the path {quoted(text)} names an unknown home folder") from None
