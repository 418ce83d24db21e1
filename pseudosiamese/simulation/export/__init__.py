"""Conversion of a `Log` to the input tables that a publisher would export."""
