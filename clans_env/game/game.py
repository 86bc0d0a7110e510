"""One game as a Python object, for bots, search and the adapters."""

import copy
from collections.abc import Sequence
from queue import Empty
from typing import Any, Self, SupportsIndex

import numpy as np

from clans_env.actions import action_id
from clans_env.deck import Deck
from clans_env.engine import game_kernels
from clans_env.engine.game_kernels import FROM_SEED, REFUSED
from clans_env.engine.observation import FULL_SIGHT, OWN_SIGHT, PUBLIC_SIGHT
from clans_env.engine.state import copy_state
from clans_env.errors import IllegalActionError
from clans_env.events import FORFEIT, Event, RoundStarted, replay_move
from clans_env.game.openings import rules_of
from clans_env.game.past import Past
from clans_env.game.positions import Position, describe_position, read_position
from clans_env.game.refusals import refusal
from clans_env.game.ruleset import DeckSpec, check_seed, draw_deals
from clans_env.game.script import Script
from clans_env.game.text import table_text
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_ACTIONS, PLACEMENTS
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import MAX_CARDS, OVER
from clans_env.spec.observations import OBSERVATION_SIZE
from clans_env.spec.rewards import REWARDS
from clans_env.support.callers import OneCaller
from clans_env.support.checks import brief, whole_number
from clans_env.support.files import JsonTable
from clans_env.view import Ending, Phase, View, check_env_version, look, read_view, seats_in

_empty, _INT8 = np.empty, np.dtype(np.int8)  # looked up once, because every move needs them


class Game:
    """A game of Clans, dealt and waiting for its first move.

    One `seed` is one deal, however it is played. `deck_order`, `first_player` and
    `virtual_placements` script chance, and the seed supplies what they leave out. It has three
    players by default. With `position`, a name, a TOML file or a mapping, it begins in the middle.
    """

    _past = Past()

    def __init__(
        self,
        num_players: int | None = None,
        *,
        seed: int | None = None,
        deck: DeckSpec = None,
        max_rounds: int | None = None,
        deck_order: Sequence[int] | None = None,
        first_player: int | None = None,
        virtual_placements: Sequence[Sequence[int]] | None = None,
        position: Position | None = None,
    ) -> None:
        seed = check_seed(seed)
        self._events: tuple[Event, ...] = ()
        self._position: JsonTable | None = None
        self._phase, self._seat = spec.PICK_FIRST, 0
        self._ruleset = rules_of(num_players, deck, max_rounds, position)
        self._states, self._log = self._ruleset.new_state(), self._ruleset.new_log()
        self._states["seed"] = seed
        if position is not None:
            self._stand_at_position()
        self._script = Script.of(self._states, deck_order, first_player, virtual_placements)
        self._caller = OneCaller()
        # Every (phase, action or outcome) so far. Events are told from it only when asked for.
        self._history: list[tuple[int, int]] = []
        self._resampled = False
        self._told, self._told_states = 0, copy_state(self._states)
        self._settle()

    @property
    def num_players(self) -> int:
        return self._ruleset.num_players

    @property
    def deck(self) -> Deck:
        return self._ruleset.deck

    @property
    def max_rounds(self) -> int:
        return self._ruleset.max_rounds

    @property
    def round(self) -> int:
        """The round being played, or the last one, counted from 1."""
        return int(self._states["round"][0])

    @property
    def phase(self) -> Phase:
        return Phase(self._phase)

    @property
    def to_move(self) -> int | None:
        """The seat to move, or None when the game is over."""
        return None if self._phase == OVER else self._seat

    @property
    def is_over(self) -> bool:
        return self._phase == OVER

    @property
    def ending(self) -> Ending | None:
        return Ending(self._states["ending"][0]) if self.is_over else None

    @property
    def winners(self) -> tuple[int, ...]:
        """The winning seats: none before the end, or after truncation."""
        return seats_in(int(self._states["winners"][0]))

    @property
    def rewards(self) -> tuple[float, ...]:
        """Each seat's reward, which is zero until the end."""
        players = self.num_players
        return tuple(REWARDS[players, self._states["winners"][0], :players].tolist())

    def legal_actions(self) -> list[int]:
        """Return the ids that the seat to move may play, in ascending order."""
        ids: list[int] = look(self._states, self._seat)[1].nonzero()[0].tolist()
        return ids

    def step(self, action: SupportsIndex) -> None:
        """Play for the seat to move. An illegal action raises and changes nothing."""
        id_ = action if type(action) is int and 0 <= action < NUM_ACTIONS else action_id(action)
        caller, refused = self._caller, False
        try:  # `with caller`, spelt out because every move comes this way
            caller.get_nowait()
            phase, seat = game_kernels.play.run_unchecked(self._states, self._log, id_)
            if phase == REFUSED:
                raise refusal(self._states, self.deck, id_)
            self._history.append((self._phase, id_))
            self._phase, self._seat = phase, seat
            if phase > OVER:
                self._settle()
        except Empty:
            refused = True
            raise caller.refusal() from None
        finally:
            if not refused:
                caller.put(None)

    def forfeit(self) -> None:
        """End the game against the seat to move. The others share the win."""
        if self.is_over:
            raise IllegalActionError("The game is over, so nobody can forfeit it.")
        game_kernels.forfeit.run(self._states)
        self._history.append((self._phase, FORFEIT))
        self._phase = OVER

    def observe(self, seat: int, env_version: int = 1) -> tuple[Bytes, Bytes]:
        """Return a seat's observation and action mask, as new arrays."""
        if type(seat) is not int or not 0 <= seat < self._ruleset.num_players:
            seat = self._check_seat(seat)
        if type(env_version) is not int or env_version >> 1:
            env_version = check_env_version(env_version)
        return self._observe(seat, env_version)

    def _observe(self, seat: int, env_version: int) -> tuple[Bytes, Bytes]:
        if env_version:
            return look(self._states, seat, OWN_SIGHT, self._log)
        obs, mask = _empty(OBSERVATION_SIZE, _INT8), _empty(NUM_ACTIONS, _INT8)  # `look`, inlined
        game_kernels.observe.run_unchecked(self._states, seat, OWN_SIGHT, obs, mask)
        return obs, mask

    def view(self, seat: int | None = None, *, all_seeing: bool = False) -> View:
        """Return what `seat` sees or, with no seat, what is public. `all_seeing` hides no card."""
        if seat is not None:
            seat = self._check_seat(seat)
        sight = FULL_SIGHT if all_seeing else PUBLIC_SIGHT if seat is None else OWN_SIGHT
        return read_view(self._states, self.deck, seat, sight)

    def state(self) -> Bytes:
        """Return seat 0's observation with all cards shown, then the deck: each type plus 1."""
        states = copy_state(self._states)
        order = list(self._script.left(states)[0]) if self._script else []
        for treasure in order:
            states["undrawn"][0, treasure] -= 1
            states["cards_left"] -= 1
        order += [game_kernels.draw_top.run(states) for _ in range(states["cards_left"][0])]
        deck = np.zeros(MAX_CARDS, np.int8)
        deck[: len(order)] = np.add(order, 1)
        return np.concatenate([look(self._states, 0, FULL_SIGHT)[0], deck])

    @property
    def events(self) -> tuple[Event, ...]:
        """All that has happened in public, oldest first."""
        if self._told < len(self._history):
            states, types = copy_state(self._told_states), len(self.deck.names)
            untold = self._history[self._told :]
            news = [event for _, move in untold for event in replay_move(states, move, types)]
            self._events += tuple(news)
            self._told, self._told_states = len(self._history), states
        return self._events

    @property
    def actions(self) -> tuple[int, ...]:
        """Every action so far, secret placements included."""
        moves = self._moves(spec.EXTRA, spec.PLACEMENT, spec.GUESSING)
        return tuple(move for move in moves if move != FORFEIT)

    @property
    def chance(self) -> dict[str, Any]:
        """Every chance outcome so far, secret ones included, as the arguments that script them."""
        first, position = self._moves(spec.PICK_FIRST), copy.deepcopy(self._position)
        return {
            "deck_order": self._moves(spec.DEAL, spec.DRAW_EXTRA),
            **({"position": position} if position else {"first_player": first[0]}),
            "virtual_placements": PLACEMENTS[self._moves(spec.PLACE_VIRTUAL)].tolist(),
        }

    def __repr__(self) -> str:
        if self.ending is None:
            state = f"{self.phase.name.lower()}, clan {self.to_move} to move"
        else:
            state = f"ended by {self.ending.name.lower()}, winners {list(self.winners)}"
        return f"<Game: {self.num_players} players, round {self.round}, {state}>"

    def __str__(self) -> str:
        return format(self)

    def __format__(self, viewpoint: str) -> str:
        """Draw the table: what is public or, as `f"{game:1}"` or `f"{game:all}"`, secrets too."""
        seats = list(map(str, range(self.num_players)))
        if viewpoint not in ("", "public", "all", *seats):
            raise ValueError(
                f"A game is shown as public, all, or a seat from 0 to {seats[-1]}, not "
                f"{brief(viewpoint)}."
            )
        seat = int(viewpoint) if viewpoint in seats else None
        return table_text(self.view(seat, all_seeing=viewpoint == "all"), self.events)

    def clone(self) -> Self:
        """Return an independent copy, with the same secrets and the same chance to come."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._states = copy_state(self._states)
        twin._log, twin._caller = self._log.copy(), OneCaller()
        twin._history = self._history.copy()
        return twin

    __copy__ = clone

    def __setstate__(self, fields: dict[str, object]) -> None:
        self.__dict__.update(fields)
        self._states = copy_state(self._states)  # an unpickled array may be read-only
        self._log = self._log.copy()

    def resample(self, seat: int, rng: np.random.Generator) -> Self:
        """Return a copy in which all that `seat` cannot know is drawn afresh, future chance too."""
        seat = self._check_seat(seat)
        if not isinstance(rng, np.random.Generator):
            raise ValueError(f"rng must come from numpy.random.default_rng, not {brief(rng)}.")
        events = self.events
        twin = self.clone()
        game_kernels.redraw_secrets.run(twin._states, twin._log, seat, draw_deals(rng, 1)[0])
        # The script, the history and the past hold the true secrets, so they stay behind.
        twin._past = Past()
        twin._script, twin._position, twin._history, twin._resampled = None, None, [], True
        twin._events, twin._told, twin._told_states = events, 0, copy_state(twin._states)
        return twin

    def _regain_history(self) -> None:
        """Let a resampled game begin at its present position, so that it can be recorded."""
        if self._resampled:
            position, events = describe_position(self._states, self._log), self.events
            read_position(position, self._ruleset)  # a record must be readable
            self._position, self._history, self._resampled = position, [], False
            self._past = Past.of(self._log, mid_round=True)
            self._events, self._told, self._told_states = events, 0, copy_state(self._states)

    def _continue_from(self, past: Past) -> None:
        """Before the first move, take a place in a series and the log of what came before."""
        self._past = past
        past.write(self._log)

    def _stand_at_position(self) -> None:
        game_kernels.draw_open_cards.run(self._states)
        state = self._states[0]
        self._position = describe_position(self._states, self._log)
        self._phase, self._seat = int(state["phase"]), int(state["to_move"])
        self._events = (RoundStarted(self.round, int(state["first_player"])),)

    def _settle(self) -> None:
        proceed = game_kernels.proceed.run_unchecked
        while self._phase > OVER:
            phase, script = self._phase, self._script
            wanted = script.outcome(self._states, phase) if script else FROM_SEED
            self._phase, self._seat, outcome = proceed(self._states, self._log, wanted)
            self._history.append((phase, outcome))

    def _moves(self, *phases: int) -> list[int]:
        if self._resampled:
            raise ValueError("A resampled game has no secret history. Ask the original game.")
        return [move for phase, move in self._history if phase in phases]

    def _check_seat(self, seat: object) -> int:
        return whole_number("seat", seat, 0, self.num_players - 1)
