"""Plumbing that knows nothing of the game."""
