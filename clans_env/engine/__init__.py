"""The compiled game. Nothing here checks its input: `Game`, `BatchEnv` and `Tables` do."""
