"""Loading of clean tables into the stored log: diffing, consistency checks and writing."""
