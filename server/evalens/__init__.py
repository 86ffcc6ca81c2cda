"""Write, check and run evals for LLM apps, agents and programs."""

__version__ = "0.1.0"
