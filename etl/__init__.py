"""From sources to clean tables, signals and feature tables."""
