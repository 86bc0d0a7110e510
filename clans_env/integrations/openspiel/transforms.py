"""Finding our own state behind one of OpenSpiel's game transforms, such as `cached_tree`."""

from typing import Any

import pyspiel

from clans_env.integrations.openspiel.state import ClansState

# These leave the moves and the observations as they are.
_TRANSFORMS = ("cached_tree", "start_at", "add_noise", "misere", "zerosum")


class Unwrapper:
    """Python cannot reach the state inside a transform, so this plays its history again."""

    def __init__(self) -> None:
        self._latest: tuple[pyspiel.Game, ClansState] | None = None  # a game, and where it starts

    def __call__(self, state: pyspiel.State) -> ClansState:
        if isinstance(state, ClansState):
            return state
        game, latest = state.get_game(), self._latest
        if latest is None or latest[0] is not game:
            name = game.get_type().short_name
            self._latest = latest = game, _start_of(game.get_parameters() | {"name": name})
        ours: ClansState = latest[1].clone()
        for move in state.history():
            ours.apply_action(move)
        if ours.observation_tensor(0) != state.observation_tensor(0):
            raise ValueError(f"The deck file of {game} has changed. Load the game again.")
        return ours

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), ()


def _start_of(parameters: dict[str, Any]) -> ClansState:
    name = parameters.pop("name")
    if name.startswith("python_clans"):
        start: ClansState = pyspiel.load_game(name, parameters).new_initial_state()
    elif name in _TRANSFORMS:
        start = _start_of(parameters["game"])
        for move in filter(None, str(parameters.get("history", "")).split(";")):
            start.apply_action(int(move))
    else:
        raise ValueError(
            f"A PolicyBot cannot play {name}. Load one of the python_clans games, plain or inside "
            f"{', '.join(_TRANSFORMS)}."
        )
    return start
