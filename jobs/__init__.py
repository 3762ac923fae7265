"""Running: solving, packing, exporting and copying tables, proofs, plans, and Slurm's jobs."""
