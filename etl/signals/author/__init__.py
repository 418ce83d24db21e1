"""Signals about a submission's authors and text."""
