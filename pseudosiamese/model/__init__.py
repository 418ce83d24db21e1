"""The pseudo-Siamese model: its networks, its inputs and its stored form."""
