"""The compiled loops of the independent checks. Load them with `runtime.kernels.load`."""

from hyperboard.analysis.verification.kernels import (
    chunk_pool,
    derivation,
    forward_moves,
    iteration,
    unique_moves,
)

__all__ = ["chunk_pool", "derivation", "forward_moves", "iteration", "unique_moves"]
