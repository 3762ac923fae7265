"""Tests of `hyperboard/`."""
