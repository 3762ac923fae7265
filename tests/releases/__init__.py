"""What each release promised, which every later one must keep."""
