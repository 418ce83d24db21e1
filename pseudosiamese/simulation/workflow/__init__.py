"""Honest submission and peer review, fitted to the PeerJ and PLOS logs (see docs/simulator.md)."""
