"""The errors that users catch."""


class IllegalActionError(ValueError):
    """An action that the rules do not allow now. The game is unchanged."""


class PolicyError(ValueError):
    """A policy raised, or returned something other than one legal action for each turn."""
