"""Text and pictures of a view."""
