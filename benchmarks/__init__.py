"""Measurements. Run one as `python -m benchmarks.NAME` from the top folder."""
