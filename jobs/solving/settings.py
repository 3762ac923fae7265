"""How a job solves its tables. No setting changes a value."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from hyperboard.layouts.layout import DEFAULT_STYLE, Layout, style_named
from hyperboard.runtime.errors import InputError, quoted
from hyperboard.runtime.world import World
from hyperboard.solver.primitives import Backend

BackendFactory: TypeAlias = Callable[[Layout, World], Backend[Any, Any, Any]]

BACKENDS = {"numba": "NumbaBackend", "numpy": "NumpyBackend"}


@dataclass(frozen=True)
class Settings:
    backend: str = "numba"
    layout: str = DEFAULT_STYLE
    compression: int = 3  # deflate level
    confirm: bool = False
    checkpoint_seconds: float = 600
    shard_cells: int = 64 * 10**9  # a table with more cells is written as shards
    memory_bytes: int | None = None  # for each rank; by default what the nodes have

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise InputError(
                f"unknown back end {quoted(self.backend)}: choose from {', '.join(BACKENDS)}"
            )
        style_named(self.layout)
        if self.compression not in range(1, 10):
            raise InputError(f"the compression level runs from 1 to 9, not to {self.compression}")

    def load_backend(self) -> BackendFactory:
        module = importlib.import_module(f"hyperboard.solver.{self.backend}_backend")
        factory: BackendFactory = getattr(module, BACKENDS[self.backend])
        return factory
