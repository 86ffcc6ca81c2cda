"""Files, buffers and their dependencies, made into suites with diagnostics."""
