"""Checking studies and games against the tables."""
