"""Tokenization, text vectors, MinHash sketches and the search for similar texts."""
