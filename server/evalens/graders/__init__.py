"""One file for each family of assertions: an observation goes in, and a grade comes out."""
