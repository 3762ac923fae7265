"""What to solve and in which order: runs, dry runs, checkpoints and batch jobs."""
