"""What a job needs before it runs: the order of its tables, memory, time and ranks."""
