"""Runs suites: selection, scheduling, the budget, turns and scoring."""
