"""The games that OpenSpiel loads by name."""

import math
from collections.abc import Mapping
from typing import Any

import pyspiel

from clans_env.deck import Deck
from clans_env.game.deck_file import load_deck
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS, RuleSet
from clans_env.integrations.openspiel.observers import ClansObserver, PrivateObserver
from clans_env.integrations.openspiel.state import ClansState, check_has_tensor
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_ACTIONS, NUM_PLACEMENTS
from clans_env.spec.game import EXTRAS, ROWS
from clans_env.spec.rewards import REWARDS
from clans_env.support.checks import brief, whole_number

_DEFAULTS: dict[str, Any] = {"players": 3, "max_rounds": DEFAULT_MAX_ROUNDS, "deck": ""}


def game_info(players: int, chance_outcomes: int, moves: int) -> pyspiel.GameInfo:
    return pyspiel.GameInfo(
        num_distinct_actions=NUM_ACTIONS,
        max_chance_outcomes=chance_outcomes,
        num_players=players,
        min_utility=float(REWARDS[players].min()),
        max_utility=float(REWARDS[players].max()),
        utility_sum=0.0,
        max_game_length=moves,
    )


class ClansGame(pyspiel.Game):  # type: ignore[misc]
    """The game's settings. docs/libraries.md describes its parameters."""

    env_version = 0

    def __init__(self, params: dict[str, Any] | None = None, deck: Deck | None = None) -> None:
        params = _DEFAULTS | (params or {})
        players = whole_number("players", params["players"], spec.MIN_PLAYERS, spec.MAX_PLAYERS)
        if deck is None and params["deck"]:
            deck = load_deck(params["deck"])
        self.ruleset = RuleSet.of(players, deck, params["max_rounds"])
        clans = int(self.ruleset.new_state()["num_clans"][0])
        moves_in_a_round = int(EXTRAS[players]) + players + ROWS * clans
        info = game_info(players, NUM_PLACEMENTS, self.ruleset.max_rounds * moves_in_a_round)
        super().__init__(self.game_type(), info, params)

    @classmethod
    def game_type(cls) -> pyspiel.GameType:
        return pyspiel.GameType(
            short_name=("python_clans", "python_clans_v1")[cls.env_version],
            long_name=("Python Clans", "Python Clans, version 1")[cls.env_version],
            dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
            chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
            information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
            utility=pyspiel.GameType.Utility.ZERO_SUM,
            reward_model=pyspiel.GameType.RewardModel.TERMINAL,
            max_num_players=spec.MAX_PLAYERS,
            min_num_players=spec.MIN_PLAYERS,
            provides_information_state_string=True,
            provides_information_state_tensor=cls.env_version > 0,
            provides_observation_string=True,
            provides_observation_tensor=True,
            parameter_specification=_DEFAULTS,
        )

    def new_initial_state(self) -> ClansState:
        return ClansState(self)

    def __reduce__(self) -> tuple[object, ...]:
        """OpenSpiel's own way restores only the C++ half. The deck's file may be gone by then."""
        return type(self), (self.get_parameters(), self.ruleset.deck)

    def information_state_tensor_shape(self) -> list[int]:
        check_has_tensor(self)
        return list(super().information_state_tensor_shape())

    def information_state_tensor_size(self) -> int:
        return int(math.prod(self.information_state_tensor_shape()))

    def make_py_observer(
        self,
        iig_obs_type: "pyspiel.IIGObservationType | None" = None,
        params: Mapping[str, object] | None = None,
    ) -> ClansObserver | PrivateObserver:
        if params:
            raise ValueError(f"Clans takes no observation parameters, but got {brief(params)}.")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        return ClansObserver(kind, self.env_version) if kind.public_info else PrivateObserver(kind)


class ClansGameV1(ClansGame):
    """The same with an information-state tensor, which `rl_environment` then gives its agents."""

    env_version = 1
