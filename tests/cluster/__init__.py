"""Tests that are too slow for CI, or need root. `make test-cluster` runs them."""
