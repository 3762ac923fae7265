"""python-chess is an extra, so it is imported only by the work that needs it."""

import importlib
from typing import Any

from hyperboard.runtime.errors import InputError


def python_chess(purpose: str, *parts: str) -> Any:
    """Return the package `chess` with these of its modules loaded, or say what needs it."""
    try:
        for part in parts:
            importlib.import_module(f"chess.{part}")
        return importlib.import_module("chess")
    except ImportError:
        raise InputError(f"{purpose} needs python-chess: install hyperboard-chess[chess]") from None
