"""Training scripts, written on the public API alone so that they can be copied and changed."""
