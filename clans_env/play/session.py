"""People and policies at one table, for a game and its rematches."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import SupportsIndex

import numpy as np

from clans_env.actions import action_id
from clans_env.agents.policy import Policy, check_players
from clans_env.agents.turns import Player
from clans_env.batch.seated import SeatedGame
from clans_env.errors import IllegalActionError
from clans_env.events import Event
from clans_env.game import Game
from clans_env.game.ruleset import draw_deals
from clans_env.game.starts import next_game
from clans_env.play.advice import Adviser
from clans_env.records.format import HumanMove, Record
from clans_env.spec.game import MAX_SERIES
from clans_env.view import Phase, Status

HUMAN = "human"  # what a record calls a person with no name


@dataclass
class _Question:
    """A move that a person owes, or has chosen but the engine has not reached yet."""

    shown_at: float | None = None
    hint: bool = False
    action: int | None = None
    seconds: float | None = None


class Session:
    """Each seat without an opponent is a person's. They `submit` moves, and all place at once.

    `while session.can_move: session.step(session.choose())` plays on until a person is needed.
    Only `choose` and the adviser run policies, so a caller may give those another thread.
    """

    def __init__(
        self,
        game: Game,
        names: Sequence[str],
        opponents: Mapping[int, Policy],
        adviser: Policy,
        seed: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        for policy in (*opponents.values(), adviser):
            check_players(policy, game.num_players)
        if any(adviser is opponent for opponent in opponents.values()):
            adviser = copy.deepcopy(adviser)  # or a hint could change what it remembers
        self.game, self.names, self.adviser = game, tuple(names), Adviser(adviser, seed)
        self.people = [seat for seat in range(game.num_players) if seat not in opponents]
        self.games_played, self.wins = 0, [0] * game.num_players
        self._clock, self._deals = clock, np.random.default_rng([seed, 0, 2])
        rng = np.random.default_rng(seed)
        self._opponents = {seat: Player(policy, rng) for seat, policy in opponents.items()}
        self._questions: dict[int, _Question] = {}
        self._human_moves: list[HumanMove] = []
        self._ask()

    @property
    def record(self) -> Record:
        return Record(self.game, self.names, tuple(self._human_moves))

    @property
    def awaited(self) -> list[int]:
        """The people who owe a move."""
        return sorted(seat for seat, each in self._questions.items() if each.action is None)

    @property
    def can_move(self) -> bool:
        return not self.game.is_over and self.game.to_move not in self.awaited

    def chosen(self, seat: int) -> int | None:
        """Return the move that a person has submitted, until it is played."""
        return self._questions[seat].action if seat in self._questions else None

    def turn_of(self, seat: int) -> Game:
        """Return a copy of the game at the turn for which a person owes a move."""
        self._question(seat)
        ahead = self.game.clone()
        while ahead.to_move != seat:  # placements are secret, so any will do for the others
            ahead.step(ahead.legal_actions()[0])
        return ahead

    def note_shown(self, seat: int) -> None:
        """Time a person's move from now, the first moment at which they see what is asked."""
        if not self.was_shown(seat):
            self._question(seat).shown_at = self._clock()

    def was_shown(self, seat: int) -> bool:
        return self._question(seat).shown_at is not None

    def note_hint(self, seat: int) -> None:
        self._question(seat).hint = True

    def submit(
        self,
        seat: int,
        action: SupportsIndex,
        seconds: float | EllipsisType | None = ...,
        hint: bool = False,
    ) -> None:
        """Take a person's move. An illegal one raises and changes nothing.

        A caller that has timed it gives `seconds`, or None if that is not known. `hint` says that
        one was shown, as `note_hint` does.
        """
        self.turn_of(seat).step(action)
        question = self._question(seat)
        if isinstance(seconds, EllipsisType):
            seconds = None if question.shown_at is None else self._clock() - question.shown_at
        question.action = action_id(action)
        question.hint |= hint
        question.seconds = None if seconds is None else round(seconds, 2)

    def choose(self) -> int:
        """Return the next move: a person's, which the adviser then sees, or an opponent's."""
        seat = self.game.to_move or 0
        if (action := self.chosen(seat)) is not None:
            self.adviser.follow(self.game)
            return action
        return self._opponents[seat].choose_one(SeatedGame.of(self.game))

    def step(self, action: int) -> tuple[Event, ...]:
        """Play the move that `choose` gave, and return what everyone saw happen."""
        game = self.game
        seat, told, move = game.to_move or 0, len(game.events), len(game.actions)
        game.step(action)
        if question := self._questions.pop(seat, None):
            self._human_moves.append(HumanMove(move, question.seconds, question.hint))
        self.games_played += game.is_over
        for winner in game.winners:
            self.wins[winner] += 1
        self._ask()
        return game.events[told:]

    def check_rematch(self) -> None:
        if not self.game.is_over:
            raise ValueError("This game is not over yet. Finish it first.")
        if self.games_played >= MAX_SERIES:
            raise ValueError(f"A table plays at most {MAX_SERIES} games. Open a new one.")

    def rematch(self) -> None:
        """Deal again, as one more game of a series, so that the policies keep their memory."""
        self.check_rematch()
        self.game = next_game(self.game, int(draw_deals(self._deals, 1)[0]))
        self._human_moves = []
        self._ask()

    def _ask(self) -> None:
        view = self.game.view()
        for seat in self.people:
            unplaced = any(card.status == Status.UNPLACED for card in view.cards[seat])
            if (unplaced and view.phase == Phase.PLACEMENT) or seat == view.to_move:
                self._questions.setdefault(seat, _Question())

    def _question(self, seat: int) -> _Question:
        if seat not in self.awaited:
            raise IllegalActionError("It is not your turn. Wait until the table asks you.")
        return self._questions[seat]
