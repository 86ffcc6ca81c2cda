"""The callers of the targets in `model/foreign/`."""
