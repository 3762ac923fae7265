"""Tests of `game/`."""
