"""Defaults that the command line needs without importing the model."""

DEFAULT_FALSE_POSITIVE_RATE = 0.005  # The share of honest submissions that may be flagged.
