"""Pgx's interface: `init`, `step` and `observe`."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from clans_env.game import Game
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, RuleSet, check_series
from clans_env.jax import chance, rules, scripts
from clans_env.jax.chance import UNKNOWN, History
from clans_env.jax.noise import REDRAWING, REDRAWING_LAST, kept, words_of
from clans_env.jax.observation import facts_of, observe
from clans_env.jax.table import Arrays, Table, at, flags, new_table, once, usual_promotion, when
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.observations import SIZES
from clans_env.support.checks import brief
from clans_env.view import check_env_version


class State(Arrays):
    """Pgx's fields. The private ones hold every secret."""

    current_player: Array  # int32
    observation: Array  # (810,) or (352,) int8, the current player's
    legal_action_mask: Array  # (208,) bool, all true once the episode is over
    rewards: Array  # (players,) float32, for the last step
    terminated: Array
    truncated: Array
    _step_count: Array  # the moves of this game
    _table: Table
    _last: Array | None  # in version 1, the facts of the last round
    _history: History
    _key: Array  # (2,) uint32, for the steps that are given none

    @property
    def env_id(self) -> str:
        return Clans.id


class Clans:
    """The game's settings. It has three players by default, and a `position` brings its own."""

    id, num_actions = "clans", NUM_ACTIONS

    def __init__(
        self,
        num_players: int | None = None,
        *,
        env_version: int = 1,
        series: int = 1,
        deck: DeckSpec = None,
        max_rounds: int | None = None,
        position: Position | None = None,
    ) -> None:
        self.env_version = check_env_version(env_version)
        self.version = f"v{self.env_version}"
        self.series = check_series(series, self.env_version)
        self._ruleset = rules_of(num_players, deck, max_rounds, position)
        self.num_players = self._ruleset.num_players
        self.observation_shape = (SIZES[self.env_version],)

    def init(
        self,
        key: Array,
        *,
        deck_order: scripts.Given = None,
        first_player: ArrayLike | None = None,
        virtual_placements: scripts.Given = None,
    ) -> State:
        """Begin an episode. The keywords script its first game's chance, as `Game`'s do.

        They may be traced, but then only their shapes are checked.
        """
        script = scripts.check(self._ruleset, deck_order, first_player, virtual_placements)
        state: State = _init(self._ruleset, self.env_version, self.series, words_of(key), *script)
        return state

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Play for the current player. The chance that follows comes from `key`, or the state."""
        words = _one(state)._key if key is None else words_of(key)
        after: State = _step(_one(state), scripts.whole_numbers("action", action), words)
        return after

    def observe(self, state: State, player: ArrayLike | None = None) -> Array:
        """Return what any seat sees, and by default the current player.

        A traced number that is no seat's sees only zeros.
        """
        table = _one(state)._table
        seat = table.to_move if player is None else self._seat(player)
        seen: Array = _observe(table, state._last, seat)
        return seen

    def resample(self, state: State, player: ArrayLike, key: Array) -> State:
        """Return a state in which all that `player` cannot know is drawn afresh."""
        redrawn: State = _resample(_one(state), self._seat(player), words_of(key))
        return redrawn

    def to_game(self, state: State, seed: int | None = None) -> Game:
        """Play a state's game again in the compiled engine. `seed` decides its chance to come.

        In a series it is the present game, as a lone one.
        """
        state = jax.device_get(_one(state))
        return scripts.replay(state._table, state._history, int(state._step_count), seed)

    def _seat(self, player: ArrayLike) -> Array:
        return scripts.seat("player", player, self.num_players)


def _one(state: State) -> State:
    if not isinstance(state, State) or state.terminated.ndim:
        raise ValueError(
            f"Expected the State of one game, not {brief(state)}. Map over a batch with jax.vmap, "
            "or take one of its games with jax.tree.map(lambda each: each[0], state)."
        )
    return state


@partial(jax.jit, static_argnums=(0, 1, 2))
@usual_promotion()
def _init(
    ruleset: RuleSet, version: int, series: int, key: Array, first: Array | None, *script: Array
) -> State:
    table = chance.open_game(new_table(ruleset, series), key, first)
    history = scripts.write(chance.new_history(table), table, *script)
    table, history = chance.settle(table, history, key)
    last = jnp.zeros_like(facts_of(table)) if version else None
    rewards = jnp.zeros(ruleset.num_players, jnp.float32)
    return _state(table, last, history, jnp.int32(0), rewards, kept(key))


@jax.jit
@usual_promotion()
def _step(state: State, action: Array, key: Array) -> State:
    table, last, history, moves = state._table, state._last, state._history, state._step_count
    live = ~(state.terminated | state.truncated)
    legal = live & (action >= 0) & (action < NUM_ACTIONS) & at(state.legal_action_mask, action)
    legal = once(legal) > 0
    place = jnp.minimum(moves, len(history.actions) - 1)
    noted = jnp.where(legal, action.astype(jnp.uint8), history.actions[place])
    history = history.replace(actions=history.actions.at[place].set(noted))
    moves += legal

    played = when(legal, rules.play(table, action), when(live, rules.forfeit(table), table))
    played = played.replace(phase=once(played.phase))
    table = when(played.phase == spec.RESOLUTION, rules.resolve(played), played)
    table = table.replace(phase=once(table.phase))
    rewards = jnp.where(live, rules.rewards(table), 0)
    # The next round will show this one as it stood before its rows were taken, and how it ended.
    ended = played.replace(taken_by=table.taken_by, ending=table.ending, winners=table.winners)

    next_round = table.phase == spec.RESOLUTION
    table = when(next_round, rules.next_round(table), table)
    if table.series > 1:
        next_game = (table.phase == spec.OVER) & (table.game < table.series)
        opened = new_table(table.ruleset, table.series).replace(game=table.game + 1)
        opened = chance.open_game(opened, key)
        fresh = opened, chance.new_history(opened), jnp.int32(0)
        table, history, moves = when(next_game, fresh, (table, history, moves))
        next_round |= next_game
    if last is not None:
        last = when(next_round, facts_of(ended), last)
    table, history = chance.settle(table, history, key)
    return _state(table, last, history, moves, rewards, state._key)


def _state(
    table: Table, last: Array | None, history: History, moves: Array, rewards: Array, key: Array
) -> State:
    over, truncated = table.phase == spec.OVER, table.ending == spec.BY_TRUNCATION
    return State(
        current_player=table.to_move.astype(jnp.int32),
        observation=observe(table, last, table.to_move),
        legal_action_mask=rules.legal_actions(table) | over,
        rewards=rewards,
        terminated=over & ~truncated,
        truncated=truncated,
        _step_count=moves,
        _table=table,
        _last=last,
        _history=history,
        _key=key,
    )


@jax.jit
@usual_promotion()
def _observe(table: Table, last: Array | None, seat: Array) -> Array:
    return jnp.where(seat == scripts.NO_SEAT, 0, observe(table, last, seat))


@jax.jit
@usual_promotion()
def _resample(state: State, seat: Array, key: Array) -> State:
    table, last = state._table, state._last
    others = ~flags(seat, len(table.cards))[:, None]

    def redrawn(cards: Array, status: Array, stream: int) -> Array:
        return chance.draw_cards(cards, others & (status == spec.FACE_DOWN), key, stream)

    table = table.replace(cards=redrawn(table.cards, table.status, REDRAWING))
    if last is not None:  # a series' last game may have ended with cards face down
        cards, status = last[: 2 * table.cards.size].reshape(2, *table.cards.shape)
        last = last.at[: cards.size].set(redrawn(cards, status, REDRAWING_LAST).ravel())
    # The history, its script and the key hold the true secrets, so they stay behind.
    history = chance.new_history(table).replace(opening=jnp.full_like(table.cards, UNKNOWN))
    seen = observe(table, last, table.to_move)
    return state.replace(
        observation=seen, _table=table, _last=last, _history=history, _key=kept(key)
    )
