"""Synthetic publishers, and misconduct planted into a real log."""
