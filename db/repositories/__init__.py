"""Queries and writes, one module for each group of tables."""
