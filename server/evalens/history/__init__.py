"""Finished runs, wherever they are: in the stores of a folder's projects, in files, or in shards."""
