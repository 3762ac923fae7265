"""Submitting a campaign to Slurm."""
