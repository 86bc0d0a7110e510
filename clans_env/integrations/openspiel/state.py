"""A game in progress, as OpenSpiel steps it."""

from collections.abc import Callable

import numpy as np
import pyspiel

from clans_env.actions import Place, action_id, describe_action
from clans_env.engine import game_kernels
from clans_env.engine.game_kernels import REFUSED
from clans_env.engine.log import new_logs
from clans_env.engine.observation import FULL_SIGHT, OWN_SIGHT
from clans_env.errors import IllegalActionError
from clans_env.game.refusals import refusal
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, GUESSES, NUM_PLACEMENTS, PLACE, PLACEMENTS, REVEAL
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import CLAN_AT, OVER, VIRTUAL_CLAN
from clans_env.spec.rewards import REWARDS
from clans_env.support.checks import brief, whole_number
from clans_env.view import look

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_GUESSES = GUESSES.tolist()
PLACEMENT_WORDS = ["".join(map(str, values)) for values in PLACEMENTS.tolist()]


def check_has_tensor(game: pyspiel.Game) -> None:
    """OpenSpiel would return an empty tensor, and its solvers would build networks on that."""
    if not game.get_type().provides_information_state_tensor:
        raise ValueError("python_clans has no information-state tensor. Load python_clans_v1.")


def draw_uniform(sampler: Callable[[], float]) -> float:
    if not 0 <= (uniform := sampler()) <= 1:
        raise ValueError(f"The sampler must return a number from 0 to 1, not {brief(uniform)}.")
    return uniform


class ClansState(pyspiel.State):  # type: ignore[misc]
    """One game, which stops at every chance outcome. OpenSpiel clones it by deep copy."""

    def __init__(self, game: pyspiel.Game) -> None:
        super().__init__(game)
        self._states = game.ruleset.new_state()
        self._log = new_logs(1)[0]
        self._phase, self._seat = spec.PICK_FIRST, 0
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

    def information_state_tensor(self, *args: int, **kwargs: int) -> list[float]:
        check_has_tensor(self.get_game())
        tensor: list[float] = super().information_state_tensor(*args, **kwargs)
        return tensor

    def look(self, seat: int, env_version: int, sight: int = OWN_SIGHT) -> tuple[Bytes, Bytes]:
        """Return the observation and mask that the environment of that version would."""
        if env_version:
            return look(self._states, self._check_seat(seat), sight, self._log)
        return look(self._states, self._check_seat(seat), sight)

    def resample_from_infostate(self, player_id: int, sampler: Callable[[], float]) -> "ClansState":
        """Return a uniform draw from the histories that `player_id` cannot tell from this one."""
        redrawn = self._states.copy()
        seed = np.uint64(draw_uniform(sampler) * 2**53)
        game_kernels.redraw_secrets.run(
            redrawn, self._log.copy(), self._check_seat(player_id), seed
        )
        # Earlier rounds ended with every card shown, so only this round's placements change.
        twin = ClansState(self.get_game())
        for move in self.history():
            placing = twin._phase in (spec.PLACEMENT, spec.PLACE_VIRTUAL)
            if placing and twin._states["round"][0] == redrawn["round"][0]:
                if twin._phase == spec.PLACEMENT:
                    move = Place(redrawn["cards"][0, twin._seat].tolist()).id
                else:
                    move = Place(redrawn["cards"][0, VIRTUAL_CLAN].tolist()).id - PLACE
            twin.apply_action(move)
        return twin

    def __str__(self) -> str:
        return self._recall(0, FULL_SIGHT)

    def _legal_actions(self, player: int) -> list[int]:
        ids: list[int] = self.look(player, 0)[1].nonzero()[0].tolist()
        return ids

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return describe_action(action)
        if self._phase == spec.PICK_FIRST:
            return f"player {action} is first"
        if self._phase == spec.PLACE_VIRTUAL:
            return f"virtual clan: {describe_action(PLACE + action)}"
        if self._phase in (spec.DEAL, spec.DRAW_EXTRA):
            return f"turn up a treasure of type {action}"
        return f"chance outcome {action}"

    def _apply_action(self, action: int) -> None:
        if self._phase > OVER:
            self._apply_outcome(action)
        else:
            self._apply_move(action_id(action))
        if self._phase == spec.RESOLUTION:
            self._phase, self._seat, _ = game_kernels.proceed.run(self._states, self._log, 0)
            self._public += " /"

    def _apply_outcome(self, outcome: int) -> None:
        weights = self._chance_weights()
        if not (0 <= outcome < len(weights) and weights[outcome]):
            raise IllegalActionError(
                f"{outcome} is not a possible chance outcome now. Pick from chance_outcomes()."
            )
        if self._phase == spec.PLACE_VIRTUAL:
            self._note_placement(VIRTUAL_CLAN, outcome)
        else:
            self._public += f"f{outcome}" if self._phase == spec.PICK_FIRST else f" t{outcome}"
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
        self._placements[clan] += f" {PLACEMENT_WORDS[placement]}"

    def _chance_weights(self) -> list[int]:
        if self._phase == spec.PICK_FIRST:
            return [1] * int(self.num_players())
        if self._phase == spec.PLACE_VIRTUAL:
            return [1] * NUM_PLACEMENTS
        if self._phase in (spec.DEAL, spec.DRAW_EXTRA):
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
