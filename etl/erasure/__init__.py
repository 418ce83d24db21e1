"""Erasing a person from what is stored, and keeping them out of later loads."""
