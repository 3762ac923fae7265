"""The compiled loops of the numba back end. Load them with `runtime.kernels.load`."""

from hyperboard.solver.backends.kernels import predecessors, sets, tables

__all__ = ["predecessors", "sets", "tables"]
