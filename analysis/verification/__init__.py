"""Checking tables by means that share nothing with the solver."""
