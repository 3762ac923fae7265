"""Where a position lies: the index, symmetry, slices, and which rank owns what."""
