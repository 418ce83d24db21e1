"""Extraction of raw input tables from files and editorial systems."""
