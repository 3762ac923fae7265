"""The compiled loops of the independent checks. Load them with `runtime.kernels.load`."""

from hyperboard.analysis.verification.kernels import forward, proving, shelf, solving, surveying

__all__ = ["forward", "proving", "shelf", "solving", "surveying"]
