"""Authentication and conflicts of interest."""
