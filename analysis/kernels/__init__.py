"""The compiled loops of the independent checks. Load them with `runtime.kernels.load`."""

from hyperboard.analysis.kernels import forward, proving, solving

__all__ = ["forward", "proving", "solving"]
