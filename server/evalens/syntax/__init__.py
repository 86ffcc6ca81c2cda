"""Text to values with spans. This layer knows nothing of evals."""
