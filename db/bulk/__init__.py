"""Bulk transfer of DataFrames to and from the database."""
