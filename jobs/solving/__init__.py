"""Solving tables: the campaign, one run, its journal and its checkpoints."""
