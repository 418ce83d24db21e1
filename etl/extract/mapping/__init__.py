"""Mapping of a sheet's headers and layout to the input tables."""
