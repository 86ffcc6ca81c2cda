"""Suites, specs, observations and results. Data only: nothing here calls or evaluates anything."""
