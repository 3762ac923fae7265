"""Single positions: their values, their moves' values, and best play."""
