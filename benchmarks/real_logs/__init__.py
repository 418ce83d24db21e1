"""Detection on real journals' logs, unmodified and with misconduct planted into them.

The planters model documented incidents. They share no code with the signals or the simulator.
"""
