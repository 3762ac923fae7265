"""Tests of `analysis/studies/`."""
