"""The compiled loops of the numba back end. Load them with `runtime.kernels.load`."""

from hyperboard.solver.kernels import moving, sets, tables

__all__ = ["moving", "sets", "tables"]
