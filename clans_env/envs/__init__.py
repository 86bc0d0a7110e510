"""Adapters to PettingZoo and Gymnasium. They hold no rule of the game."""
