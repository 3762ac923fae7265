"""Kernels that are loaded on first use, so that commands which need none do not wait for numba."""

from typing import Any


class LazyKernels:
    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> Any:
        from hyperboard.runtime.kernels import load

        vars(self).update(vars(load(self._package)))
        return object.__getattribute__(self, name)
