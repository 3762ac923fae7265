"""Importing this loads the kernels of the independent checks, and compiles them the first time."""

from typing import TYPE_CHECKING

from hyperboard.runtime.kernels import load

if TYPE_CHECKING:
    from hyperboard.analysis.verification import kernels
else:
    kernels = load("hyperboard.analysis.verification.kernels")

__all__ = ["kernels"]
