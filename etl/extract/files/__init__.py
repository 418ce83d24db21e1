"""File formats, read as sheets of text cells."""
