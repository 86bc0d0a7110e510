"""How the engine's Python becomes machine code."""
