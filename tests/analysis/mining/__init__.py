"""Tests of `analysis/mining/`."""
