"""The compiled loops that all back ends share. Load them with `runtime.kernels.load`."""

from hyperboard.solver.kernels import entries, fold, packing, values

__all__ = ["entries", "fold", "packing", "values"]
