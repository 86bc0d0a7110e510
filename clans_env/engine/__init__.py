"""The compiled game. Nothing here checks its input: `game/` and `batch/` do."""
