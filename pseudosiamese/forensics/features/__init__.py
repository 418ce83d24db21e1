"""Tokenization, n-gram counts, encoder embeddings and paragraph-boundary features."""
