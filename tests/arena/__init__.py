"""Tests of the arena and of `clans arena`."""
