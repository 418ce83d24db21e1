"""Signals about a submission's reviewers and their reports."""
