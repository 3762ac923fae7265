"""Tests of `analysis/verification/`."""
