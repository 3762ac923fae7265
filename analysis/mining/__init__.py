"""Finding positions in whole tables."""
