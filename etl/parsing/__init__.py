"""Parsers for cells, dates, names, terms and headers, shared by extraction and cleaning."""
