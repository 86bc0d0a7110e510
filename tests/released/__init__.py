"""What a release promised: its seeded games, and the files that it wrote."""
