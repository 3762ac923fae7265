"""Tests of `analysis/probing/`."""
