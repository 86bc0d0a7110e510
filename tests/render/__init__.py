"""Tests of pictures, windows and GIFs."""
