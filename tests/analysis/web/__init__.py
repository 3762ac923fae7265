"""Tests of `analysis/web/`."""
