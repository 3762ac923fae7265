"""Asking tables. Nothing here imports the solver."""
