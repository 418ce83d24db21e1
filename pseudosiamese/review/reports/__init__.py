"""Digests, notifications and exported documents."""
