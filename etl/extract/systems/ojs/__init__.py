"""Open Journal Systems 3.3 to 3.5: its database, and its Review and Articles reports."""
