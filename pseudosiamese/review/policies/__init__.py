"""Editors' standing instructions to the screening: the watch list, and rules for honest customs."""
