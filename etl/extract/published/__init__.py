"""Readers of the published record: JATS XML, PubMed XML and Crossref JSON."""
