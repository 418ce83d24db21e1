"""One case: its evidence and the actions that editors take on it."""
