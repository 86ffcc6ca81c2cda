"""Runs and diagnostics, written out for people and for programs."""
