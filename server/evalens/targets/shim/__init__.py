"""Scripts that run under the user's own interpreter. They import nothing but its standard library."""
