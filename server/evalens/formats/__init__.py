"""File formats. Each has its own file models, and lowers them to `evalens.model`."""
