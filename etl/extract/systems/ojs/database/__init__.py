"""Read the database of an OJS site."""
