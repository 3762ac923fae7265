"""Tests of `solver/`."""
