"""The compiled loops that all back ends share. Load them with `runtime.kernels.load`."""

from hyperboard.solver.kernels import codec, entries, fold, values

__all__ = ["codec", "entries", "fold", "values"]
