"""One round from a position, as the OpenSpiel game `python_clans_endgame(position=...)`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from clans_env.engine.state import copy_state
from clans_env.game.catalog import GAMES, NAMES, is_named
from clans_env.game.openings import rules_of
from clans_env.game.ruleset import RuleSet
from clans_env.integrations.openspiel.game import ClansGameV1, game_info
from clans_env.integrations.openspiel.state import PLACEMENT_WORDS, ClansState, draw_uniform
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_PLACEMENTS, PLACE, PLACEMENTS
from clans_env.spec.game import FACE_DOWN, UNPLACED
from clans_env.support.checks import brief
from clans_env.support.files import is_file

# OpenSpiel keeps "name" for itself. Its programs pass "players", where 0 is the position's own.
_DEFAULTS: dict[str, str | int] = {"position": NAMES[0], "players": 0}
_MOST_DEALS = NUM_PLACEMENTS**3  # of any position at two or three players


class Endgame(ClansGameV1):
    """One chance node deals the open cards. Then it is `python_clans_v1`, to the round's end."""

    def __init__(self, params: dict[str, Any] | None = None, rules: RuleSet | None = None) -> None:
        params = _DEFAULTS | (params or {})
        self._rules = rules = rules or _read(params["position"])
        self.start, self.log = rules.new_state(), rules.new_log()
        state, players = self.start[0], rules.num_players
        if params["players"] not in (0, players):
            raise ValueError(
                f"The position has {players} players, but players is {brief(params['players'])}. "
                f"Leave out players, or make it {players}."
            )
        params["players"] = players
        state["max_rounds"] = state["round"]
        self.ruleset = RuleSet(players, rules.deck, int(state["round"]))
        status = state["status"][: state["num_clans"]]
        placed = np.flatnonzero((status != UNPLACED).all(axis=1)).tolist()
        self.hands = {clan: _agreeing(state["cards"][clan]) for clan in placed}
        self.deals = math.prod(map(len, self.hands.values()))
        if self.deals > _MOST_DEALS:
            raise ValueError(
                f"The position has {self.deals:,} deals, and one chance node can list "
                f'{_MOST_DEALS:,}. Give more of its "?" cards a value.'
            )
        extras = int(spec.EXTRAS[players]) * (state["phase"] == spec.EXTRA)
        moves = extras + len(status) - len(placed) + (status <= FACE_DOWN).sum()
        info = game_info(players, max(self.deals, NUM_PLACEMENTS * bool(extras)), int(moves))
        pyspiel.Game.__init__(self, self.game_type(), info, params)

    @classmethod
    def game_type(cls) -> pyspiel.GameType:
        whole = super().game_type()
        return pyspiel.GameType(
            "python_clans_endgame",
            "Python Clans, an endgame",
            whole.dynamics,
            whole.chance_mode,
            whole.information,
            whole.utility,
            whole.reward_model,
            max_num_players=whole.max_num_players,
            min_num_players=whole.min_num_players,
            provides_information_state_string=True,
            provides_information_state_tensor=True,
            provides_observation_string=True,
            provides_observation_tensor=True,
            parameter_specification=_DEFAULTS,
        )

    def new_initial_state(self) -> "EndgameState":
        return EndgameState(self)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.get_parameters(), self._rules)


class EndgameState(ClansState):
    """The position says who is first, so the deal takes the place of that chance node."""

    def resample_from_infostate(self, player_id: int, sampler: Callable[[], float]) -> ClansState:
        seat, game, uniform = self._check_seat(player_id), self.get_game(), draw_uniform(sampler)
        twin = EndgameState(game)
        if not (history := self.history()):
            return twin
        state = self._states[0]
        known = np.where(state["status"] == FACE_DOWN, game.start["cards"][0], state["cards"])
        known[seat] = state["cards"][seat]
        possible = {c: _agreeing(known[c]) for c, words in enumerate(self._placements) if words}
        count = math.prod(map(len, possible.values()))
        hands, deal = _nth_deal(possible, min(int(uniform * count), count - 1)), 0
        for clan, options in game.hands.items():
            deal = deal * len(options) + options.index(hands[clan])
        for move in [deal, *history[1:]]:
            if twin._phase == spec.PLACEMENT:
                twin.apply_action(PLACE + hands[twin._seat])
            else:
                virtual = twin._phase == spec.PLACE_VIRTUAL
                twin.apply_action(hands[spec.VIRTUAL_CLAN] if virtual else move)
        return twin

    def _action_to_string(self, player: int, action: int) -> str:
        game, later = self.get_game(), self._phase > spec.PICK_FIRST
        if player == pyspiel.PlayerId.CHANCE and not later and 0 <= action < game.deals:
            hands = _nth_deal(game.hands, action).values()
            return " ".join(["deal", *(PLACEMENT_WORDS[hand] for hand in hands)])
        return super()._action_to_string(player, action)

    def _chance_weights(self) -> list[int]:
        if self._phase == spec.PICK_FIRST:
            return [1] * int(self.get_game().deals)
        return super()._chance_weights()

    def _apply_outcome(self, outcome: int) -> None:
        game = self.get_game()
        if self._phase != spec.PICK_FIRST or not 0 <= outcome < game.deals:
            super()._apply_outcome(outcome)  # which refuses a deal that is out of range
            return
        self._states, self._log = copy_state(game.start), game.log.copy()
        for clan, hand in _nth_deal(game.hands, outcome).items():
            self._states["cards"][0, clan] = PLACEMENTS[hand]
            self._placements[clan] = f" {PLACEMENT_WORDS[hand]}"
        state, self._public = self._states[0], "deal"
        self._phase, self._seat = int(state["phase"]), int(state["to_move"])


def _read(position: object) -> RuleSet:
    if is_named(position):
        return rules_of(None, None, None, position)
    if isinstance(position, str) and is_file(position):
        return rules_of(None, None, spec.MAX_ROUNDS, position)
    names = ", ".join(GAMES)
    raise ValueError(f"{brief(position)} is no endgame, and no file. Choose from {names}.")


def _agreeing(cards: NDArray[np.uint8]) -> list[int]:
    """Return the placements that have these cards, where 0 is any."""
    found: list[int] = np.flatnonzero(((cards == 0) | (cards == PLACEMENTS)).all(axis=1)).tolist()
    return found


def _nth_deal(hands: dict[int, list[int]], number: int) -> dict[int, int]:
    """Choose a placement for each clan. The last clan's changes fastest."""
    places = np.unravel_index(number, [len(each) for each in hands.values()])
    return {clan: hands[clan][place] for clan, place in zip(hands, places, strict=True)}
