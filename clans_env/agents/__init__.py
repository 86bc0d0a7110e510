"""Policies: the protocol, scripted bots, search and trained networks."""
