"""Tests of `layouts/`."""
