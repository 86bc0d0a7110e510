"""Clans as an OpenSpiel game. Importing this module registers `python_clans`."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from clans_env.actions import Place, action_id, describe_action
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.agents.turns import Player
from clans_env.batch.seated import SeatedBatch
from clans_env.deck import Deck
from clans_env.engine import game_kernels
from clans_env.engine import state as engine
from clans_env.engine.actions import (
    GUESS,
    GUESSES,
    NUM_ACTIONS,
    NUM_PLACEMENTS,
    PLACE,
    PLACEMENTS,
    REVEAL,
)
from clans_env.engine.game_kernels import REFUSED
from clans_env.engine.log import new_logs
from clans_env.engine.observation import (
    FULL_SIGHT,
    LAYOUT,
    OBSERVATION_SIZE,
    OWN_SIGHT,
    PUBLIC_SIGHT,
)
from clans_env.engine.rewards import REWARDS
from clans_env.engine.rules import EXTRAS
from clans_env.engine.state import CLAN_AT, OVER, ROWS, VIRTUAL_CLAN
from clans_env.errors import IllegalActionError
from clans_env.game.deck_file import load_deck
from clans_env.game.refusals import refusal
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS, RuleSet, check_seed
from clans_env.support.checks import brief, import_extra, whole_number
from clans_env.view import look

if TYPE_CHECKING:
    import pyspiel
else:
    pyspiel = import_extra("pyspiel", "openspiel")

__all__ = ["PolicyBot"]

_DEFAULTS: dict[str, Any] = {"players": 3, "max_rounds": DEFAULT_MAX_ROUNDS, "deck": ""}
_GAME_TYPE = pyspiel.GameType(
    short_name="python_clans",
    long_name="Python Clans",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=engine.MAX_PLAYERS,
    min_num_players=engine.MIN_PLAYERS,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_SIGHTS = {
    pyspiel.PrivateInfoType.NONE: PUBLIC_SIGHT,
    pyspiel.PrivateInfoType.SINGLE_PLAYER: OWN_SIGHT,
    pyspiel.PrivateInfoType.ALL_PLAYERS: FULL_SIGHT,
}
_NO_TENSOR = "python_clans has no information-state tensor. Use observation_tensor."
_GUESSES = GUESSES.tolist()
_PLACEMENT_WORDS = ["".join(map(str, values)) for values in PLACEMENTS.tolist()]


class ClansGame(pyspiel.Game):  # type: ignore[misc]
    """The game's settings. docs/libraries.md describes its parameters."""

    def __init__(self, params: dict[str, Any] | None = None, deck: Deck | None = None) -> None:
        params = _DEFAULTS | (params or {})
        players = whole_number("players", params["players"], engine.MIN_PLAYERS, engine.MAX_PLAYERS)
        if deck is None and params["deck"]:
            deck = load_deck(params["deck"])
        self.ruleset = RuleSet.of(players, deck, params["max_rounds"])
        clans = int(self.ruleset.new_state()["num_clans"][0])
        moves_in_a_round = int(EXTRAS[players]) + players + ROWS * clans
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_PLACEMENTS,
            num_players=players,
            min_utility=float(REWARDS[players].min()),
            max_utility=float(REWARDS[players].max()),
            utility_sum=0.0,
            max_game_length=self.ruleset.max_rounds * moves_in_a_round,
        )
        super().__init__(_GAME_TYPE, info, params)

    def new_initial_state(self) -> "ClansState":
        return ClansState(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own way restores only the C++ half. The deck's file may be gone by then."""
        return type(self), (self.get_parameters(), self.ruleset.deck)

    def information_state_tensor_shape(self) -> list[int]:
        raise ValueError(_NO_TENSOR)

    def information_state_tensor_size(self) -> int:
        return math.prod(self.information_state_tensor_shape())

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if params:
            raise ValueError(f"Clans takes no observation parameters, but got {brief(params)}.")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        return ClansObserver(kind) if kind.public_info else PrivateObserver(kind)


class ClansState(pyspiel.State):  # type: ignore[misc]
    """One game, which stops at every chance outcome. OpenSpiel clones it by deep copy."""

    def __init__(self, game: ClansGame) -> None:
        super().__init__(game)
        self._states = game.ruleset.new_state()
        self._log = new_logs(1)[0]
        self._phase, self._seat = engine.PICK_FIRST, 0
        self._public = ""  # a word for each move and outcome so far
        self._placements = [""] * int(self._states["num_clans"][0])  # by clan, a word a round

    def current_player(self) -> int:
        if self._phase < OVER:
            return self._seat
        return _TERMINAL if self._phase == OVER else _CHANCE

    def is_terminal(self) -> bool:
        return self._phase == OVER

    def returns(self) -> list[float]:
        players = self.num_players()
        rewards: list[float] = REWARDS[players, self._states["winners"][0], :players].tolist()
        return rewards

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """List first players, treasure types, or the virtual clan's placements from 0 to 119."""
        weights = self._chance_weights()
        total = sum(weights)
        return [(outcome, weight / total) for outcome, weight in enumerate(weights) if weight]

    def information_state_tensor(self, player: int | None = None) -> list[float]:
        raise ValueError(_NO_TENSOR)

    def resample_from_infostate(self, player_id: int, sampler: Callable[[], float]) -> "ClansState":
        """Return a uniform draw from the histories that `player_id` cannot tell from this one."""
        redrawn = self._states.copy()
        luck = sampler()
        if not 0 <= luck <= 1:
            raise ValueError(f"The sampler must return a number from 0 to 1, not {brief(luck)}.")
        seed = np.uint64(luck * 2**53)
        game_kernels.redraw_secrets.run(
            redrawn, self._log.copy(), self._check_seat(player_id), seed
        )
        # Earlier rounds ended with every card shown, so only this round's placements change.
        twin = ClansState(self.get_game())
        for move in self.history():
            placing = twin._phase in (engine.PLACEMENT, engine.PLACE_VIRTUAL)
            if placing and twin._states["round"][0] == redrawn["round"][0]:
                if twin._phase == engine.PLACEMENT:
                    move = Place(redrawn["cards"][0, twin._seat].tolist()).id
                else:
                    move = Place(redrawn["cards"][0, VIRTUAL_CLAN].tolist()).id - PLACE
            twin.apply_action(move)
        return twin

    def __str__(self) -> str:
        return self._recall(0, FULL_SIGHT)

    def _legal_actions(self, player: int) -> list[int]:
        ids: list[int] = look(self._states, self._check_seat(player))[1].nonzero()[0].tolist()
        return ids

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return describe_action(action)
        if self._phase == engine.PICK_FIRST:
            return f"player {action} is first"
        if self._phase == engine.PLACE_VIRTUAL:
            return f"virtual clan: {describe_action(PLACE + action)}"
        if self._phase in (engine.DEAL, engine.DRAW_EXTRA):
            return f"turn up a treasure of type {action}"
        return f"chance outcome {action}"

    def _apply_action(self, action: int) -> None:
        if self._phase > OVER:
            self._apply_outcome(action)
        else:
            self._apply_move(action_id(action))
        if self._phase == engine.RESOLUTION:
            self._phase, self._seat, _ = game_kernels.proceed.run(self._states, self._log, 0)
            self._public += " /"

    def _apply_outcome(self, outcome: int) -> None:
        weights = self._chance_weights()
        if not (0 <= outcome < len(weights) and weights[outcome]):
            raise IllegalActionError(
                f"{outcome} is not a possible chance outcome now. Pick from chance_outcomes()."
            )
        if self._phase == engine.PLACE_VIRTUAL:
            self._note_placement(VIRTUAL_CLAN, outcome)
        else:
            self._public += f"f{outcome}" if self._phase == engine.PICK_FIRST else f" t{outcome}"
        self._phase, self._seat, _ = game_kernels.proceed.run(self._states, self._log, outcome)

    def _apply_move(self, action: int) -> None:
        phase, seat = game_kernels.play.run(self._states, self._log, action)
        if phase == REFUSED:
            raise refusal(self._states, self.get_game().ruleset.deck, action)
        cards = self._states["cards"]
        if action < PLACE:
            self._public += f" x{action}"
        elif action < GUESS:
            self._note_placement(self._seat, action - PLACE)
        elif action < REVEAL:
            offset, row, named = _GUESSES[action - GUESS]
            clan = CLAN_AT[self.num_players(), self._seat, offset]
            self._public += f" g{clan}{row}{named}={cards[0, clan, row]}"
        else:
            self._public += f" r{action - REVEAL}={cards[0, self._seat, action - REVEAL]}"
        self._phase, self._seat = phase, seat

    def _note_placement(self, clan: int, placement: int) -> None:
        self._public += f" p{clan}"
        self._placements[clan] += f" {_PLACEMENT_WORDS[placement]}"

    def _chance_weights(self) -> list[int]:
        if self._phase == engine.PICK_FIRST:
            return [1] * int(self.num_players())
        if self._phase == engine.PLACE_VIRTUAL:
            return [1] * NUM_PLACEMENTS
        if self._phase in (engine.DEAL, engine.DRAW_EXTRA):
            undrawn: list[int] = self._states["undrawn"][0].tolist()
            return undrawn
        raise ValueError("This is no chance node. Check is_chance_node() first.")

    def _recall(self, seat: int, sight: int) -> str:
        """Tell the public history, then the placements of the clans in sight."""
        return "\n".join([self._public, *self._secrets(seat, sight)])

    def _secrets(self, seat: int, sight: int) -> list[str]:
        return [f"clan {c}:{self._placements[c]}" for c in self._in_sight(seat, sight)]

    def _in_sight(self, seat: int, sight: int) -> list[int]:
        return list(range(len(self._placements))) if sight == FULL_SIGHT else [seat][:sight]

    def _check_seat(self, player: int) -> int:
        if type(player) is int and 0 <= player < self.num_players():
            return player
        return whole_number("player", player, 0, self.num_players() - 1)


class ClansObserver:
    """The environments' observation or, with perfect recall, the history as a string."""

    def __init__(self, kind: Any) -> None:
        self._sight = _SIGHTS[kind.private_info]
        self.tensor = None if kind.perfect_recall else np.zeros(OBSERVATION_SIZE, np.float32)
        self.dict = {}
        if self.tensor is not None:
            ends = np.cumsum([math.prod(field.shape) for field in LAYOUT])
            for field, part in zip(LAYOUT, np.split(self.tensor, ends[:-1]), strict=True):
                self.dict[field.name] = part.reshape(field.shape or 1)

    def set_from(self, state: ClansState, player: int) -> None:
        if self.tensor is not None:
            seat = state._check_seat(player)
            # A public or all-seeing observation is the same for everyone, so it is seat 0's.
            seat = seat if self._sight == OWN_SIGHT else 0
            self.tensor[:] = look(state._states, seat, self._sight)[0]

    def string_from(self, state: ClansState, player: int) -> str:
        if self.tensor is None:
            return state._recall(state._check_seat(player), self._sight)
        self.set_from(state, player)
        return "\n".join(f"{name} {part.astype(int).tolist()}" for name, part in self.dict.items())


class PrivateObserver:
    """The placements of the clans in sight and nothing else: this round's, or every round's."""

    def __init__(self, kind: Any) -> None:
        self._sight = _SIGHTS[kind.private_info]
        self._cards = np.zeros((self._sight, ROWS), np.float32)
        self.tensor = None if kind.perfect_recall else self._cards.ravel()
        self.dict = {} if kind.perfect_recall else {"cards": self._cards}

    def set_from(self, state: ClansState, player: int) -> None:
        clans = state._in_sight(state._check_seat(player), self._sight)
        self._cards[: len(clans)] = state._states["cards"][0, clans]

    def string_from(self, state: ClansState, player: int) -> str:
        seat = state._check_seat(player)
        if self.tensor is None:
            return "\n".join(state._secrets(seat, self._sight))
        cards = state._states["cards"][0]
        return "\n".join(
            f"clan {c}: {''.join(map(str, cards[c]))}" for c in state._in_sight(seat, self._sight)
        )


class PolicyBot(pyspiel.Bot):  # type: ignore[misc]
    """An OpenSpiel bot that plays any policy, or what `load_policy` takes, in any seat."""

    def __init__(self, policy: PolicySpec, seed: int | None = None) -> None:
        super().__init__()
        self._policy = load_policy(policy)
        # With no seed there is no generator to copy, so copies and forks play differently.
        self._rng = None if seed is None else np.random.default_rng(check_seed(seed))

    def step(self, state: ClansState) -> int:
        if not state.is_player_node():
            raise ValueError("No player is to move. Check is_player_node() before asking a bot.")
        batch = SeatedBatch(state.get_game().ruleset, 1)
        batch.states, batch.logs = state._states, state._log[None]
        return Player(self._policy, self._rng or np.random.default_rng()).choose_one(batch)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._policy,), vars(self)

    def restart_at(self, state: ClansState) -> None:
        """Do nothing, because a policy keeps no memory."""


pyspiel.register_game(_GAME_TYPE, ClansGame)
