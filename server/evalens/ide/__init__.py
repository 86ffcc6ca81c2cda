"""Editor features: plain data in, plain data out. Nothing here runs anything."""
