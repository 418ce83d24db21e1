"""Readers of editorial systems. ``detection.read_system`` is the entry point.

Each reader returns the input tables, which are then cleaned like those of any other source.
"""
