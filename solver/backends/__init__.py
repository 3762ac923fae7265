"""The back ends, which alone move bits. To add one, implement `Backend` and name it here."""

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias

from hyperboard.game.men import ByColor
from hyperboard.layouts.share import Share
from hyperboard.solver.backends.interface import Backend
from hyperboard.solver.sparse import SparseBitset

BACKENDS = {"numba": "tuned.NumbaBackend", "numpy": "plain.NumpyBackend"}
BackendFactory: TypeAlias = Callable[[ByColor[Share]], Backend[Any, SparseBitset]]


def load_backend(name: str) -> BackendFactory:
    module, _, kind = BACKENDS[name].partition(".")
    factory: BackendFactory = getattr(importlib.import_module(f"{__name__}.{module}"), kind)
    return factory
