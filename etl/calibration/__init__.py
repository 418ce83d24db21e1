"""Baselines of normal behavior, and the surprisal of observations against them."""
