"""The compiled loops of the numba back end. Load them with `runtime.kernels.load`."""

from hyperboard.solver.kernels.moving import find_predecessors
from hyperboard.solver.kernels.sets import exclude, include, pack, paint

__all__ = ["exclude", "find_predecessors", "include", "pack", "paint"]
