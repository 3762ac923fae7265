"""Tests of `checksums/`."""
