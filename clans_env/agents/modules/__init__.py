"""A user's torch module: calling it, storing it and playing it. Only this imports torch."""
