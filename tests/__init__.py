"""The tests. `make test` runs the quick ones, and `make test-cluster` those in `cluster/`."""
