"""The things under test, and the processes and connections that reach them."""
