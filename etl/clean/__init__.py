"""Cleaning, shared by every source. ``etl.clean.tables.clean_tables`` runs it without a database."""
