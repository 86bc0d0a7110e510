"""Tests that need only the core install, pytest and Hypothesis."""
