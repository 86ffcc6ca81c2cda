"""Runs and their results, in SQLite."""
