"""Institutions, labs, researchers and their accounts."""
