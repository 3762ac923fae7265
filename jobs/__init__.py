"""Running: solving tables, planning that, and submitting it to a queue."""
