"""The table file: its format, digest and statistics, and locks and atomic publication."""
