"""Titles, abstracts and reports: generated from templates, or rewritten from real texts."""
