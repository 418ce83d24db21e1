"""Signals about handling editors and sections."""
