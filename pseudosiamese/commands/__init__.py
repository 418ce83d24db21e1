"""The public functions that load, score and maintain a database."""
