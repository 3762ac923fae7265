"""The fault campaigns of docs/faults.md. `make faults` runs them in full."""
