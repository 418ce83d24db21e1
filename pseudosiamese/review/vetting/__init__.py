"""Vet proposed reviewers and guest editors, by adding their invitation to the in-memory log."""
