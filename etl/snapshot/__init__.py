"""The read-only view of the editorial log that signals receive."""
