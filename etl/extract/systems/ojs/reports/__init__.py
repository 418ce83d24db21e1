"""Read the Articles Report and the Review Report that OJS exports as CSV."""
