"""The JAX form against the compiled engine, its chance, its secrets and Pgx's conventions."""

import math
from collections import Counter
from functools import cache
from itertools import permutations

import numpy as np
import pytest

from clans_env import Deck, Ending, Phase, decode_observation, load_policy
from clans_env.game.starts import first_game, past_after
from clans_env.records import RecordWriter, read_records
from tests.helpers import random_actions
from tests.integrations.helpers import GOLDEN, golden_rewards
from tests.processes import ROOT, run_python

jax = pytest.importorskip("jax")
ours = pytest.importorskip("clans_env.jax")

GAMES = 128
KEY = np.zeros(2, np.uint32)  # of the old kind
PLACEMENTS = np.array(list(permutations(range(1, 6), 4)))
SETTINGS = {
    # Every golden game ends within nine rounds, and the truncated ones end there.
    **{players: {"num_players": players, "max_rounds": 9} for players in range(2, 6)},
    "large deck": {
        "num_players": 5,
        "env_version": 0,
        "deck": Deck(list("abcdefghijkl"), [1, *[10] * 10, 19], [100, 0, *[1, 7] * 5]),
    },
    "short series": {
        "num_players": 3,
        "series": 3,
        "max_rounds": 3,
        "deck": Deck(["bone", "fur", "flint"], [3, 2, 2], [1, 1, 2]),
    },
    "given cards": {
        "series": 2,
        "position": {
            "players": 2,
            "first_player": 1,
            "rows": [["tusk"], ["berry"], ["amber", "shell"], ["pelt"]],
            "discards": ["flint"],
            "clan": [
                {"backpacks": 5, "collection": ["berry"] * 2, "cards": ["3", "_", "(5)", "_"]},
                {"backpacks": 6, "cards": ["?", "?", "2", "?"]},
                {"cards": ["[1]", "(2)", "?", "?"]},
            ],
        },
    },
}


def keys(seed):
    return jax.random.split(jax.random.key(seed), GAMES)


def one(states, game):
    return jax.tree.map(lambda each: each[game], states)


class Batch:
    """An environment's functions over GAMES games. They are compiled once for all tests."""

    def __init__(self, name):
        self.env = env = ours.Clans(**SETTINGS[name])
        self.init, self.step = jax.vmap(env.init), jax.jit(jax.vmap(env.step))
        observe = jax.vmap(env.observe, (None, 0))
        self.observe = jax.jit(jax.vmap(lambda state: observe(state, np.arange(env.num_players))))
        self.resample = jax.jit(jax.vmap(env.resample, (0, None, 0)))

    def play(self, states, fixed=(), forfeits=0):
        """Play to the end, at random but for `fixed` lists. Return the states and the actions."""
        rng, trace, moves = np.random.default_rng(0), [jax.device_get(states)], []
        while not (trace[-1].terminated | trace[-1].truncated).all():
            actions = random_actions(trace[-1].legal_action_mask, rng)
            wild = rng.random(GAMES) < forfeits
            actions[wild] = rng.integers(-210, 470, wild.sum())
            for game, given in enumerate(fixed):
                actions[game] = given[min(len(moves), len(given) - 1)]
            moves.append(actions.astype(np.int32))
            states = self.step(states, moves[-1], keys(len(moves)))
            trace.append(jax.device_get(states))
        return trace, np.array(moves)


batch = cache(Batch)


@cache
def drawn_games(name):
    return batch(name).play(batch(name).init(keys(0)), forfeits=0.01 * (name == "short series"))


def check_against_engine(name, trace, moves, chance_of):
    """Play each episode again in the engine. `chance_of(episode, time)` scripts the game then."""
    env, finished = batch(name).env, []
    seen = np.array([batch(name).observe(states) for states in trace])
    fields = "current_player observation legal_action_mask rewards terminated truncated"
    found = [np.array([getattr(states, each) for states in trace]) for each in fields.split()]
    for episode in range(GAMES):
        game = first_game(env._ruleset, chance_of(episode, 0), 0, env.series)
        rewards, number = [0] * env.num_players, 1
        for time in range(len(trace)):
            player, observation, mask, paid, *over = (each[time, episode] for each in found)
            expected = [game.observe(seat, env.env_version) for seat in range(env.num_players)]
            assert seen[time, episode].tobytes() == b"".join(obs for obs, _ in expected)
            assert observation.tobytes() == expected[player][0].tobytes()
            assert paid.tolist() == np.float32(rewards).tolist()
            assert over == [bool(game.winners), game.ending == Ending.TRUNCATION]
            if game.is_over:
                assert mask.all()
                break
            assert player == game.to_move and mask.tobytes() == expected[player][1].tobytes()
            action = int(moves[time, episode])
            game.step(action) if 0 <= action < 208 and mask[action] else game.forfeit()
            rewards = game.rewards
            finished += [game] * game.is_over
            if game.is_over and number < env.series:
                past, number = past_after(game), number + 1
                game = first_game(env._ruleset, chance_of(episode, time + 1), 0)
                game._continue_from(past)
    return finished


def test_scripted_and_golden_games_agree_with_the_engine(players, rng):
    script = {
        "deck_order": rng.permuted(np.tile(np.arange(36) // 6, (GAMES, 1)), axis=1),
        "first_player": rng.integers(players, size=GAMES),
        "virtual_placements": PLACEMENTS[rng.integers(120, size=(GAMES, 9 * (players == 2)))],
    }
    golden = [each for each in GOLDEN if each["num_players"] == players]
    for game, each in enumerate(golden):
        for name, given in each["options"].items():
            script[name][(game, *map(slice, np.shape(given)))] = given
    fixed = [[action for *_, action in each["steps"]] for each in golden]
    trace, moves = batch(players).play(batch(players).init(keys(0), **script), fixed)
    games = check_against_engine(
        players, trace, moves, lambda game, _: {name: x[game] for name, x in script.items()}
    )
    assert {game.ending for game in games} == set(Ending) - {Ending.FORFEIT}
    for game, each in enumerate(golden):
        assert trace[len(each["steps"])].rewards[game] == pytest.approx(golden_rewards(each))


@pytest.mark.parametrize("name", ["large deck", "short series", "given cards"])
def test_games_of_drawn_chance_agree_with_the_engine(name):
    env, (trace, moves) = batch(name).env, drawn_games(name)
    numbers = np.array([states._table.game for states in trace])

    def chance_of(episode, time):
        last = np.flatnonzero(numbers[:, episode] == numbers[time, episode])[-1]
        return env.to_game(one(trace[last], episode)).chance

    games = check_against_engine(name, trace, moves, chance_of)
    assert len(games) == GAMES * env.series and max(game.round for game in games) > 2
    assert (Ending.FORFEIT in {game.ending for game in games}) == (name == "short series")


def test_a_finished_game_stays_as_it_is():
    *_, end = drawn_games("short series")[0]
    assert end.terminated.any() and end.truncated.any()
    after = batch("short series").step(end, np.arange(GAMES, dtype=np.int32), keys(0))
    jax.tree.map(np.testing.assert_array_equal, after, end.replace(rewards=0 * end.rewards))


def test_a_state_becomes_a_game_that_can_be_recorded(tmp_path):
    env, end = batch("short series").env, drawn_games("short series")[0][-1]
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        for episode in range(40):
            writer.write(env.to_game(one(end, episode)))
    games = [record.game for record in read_records(tmp_path / "games.jsonl")]
    assert Ending.FORFEIT in {game.ending for game in games}
    for episode, game in enumerate(games):
        seen, _ = game.observe(end.current_player[episode], env_version=0)
        assert seen.tolist() == end.observation[episode, :352].tolist()


def assert_drawn_by(counts, probs):
    """A chi-square test, by its normal approximation, at four standard deviations."""
    total, free = sum(counts.values()), len(probs) - 1
    assert counts.keys() <= probs.keys()
    chi_square = sum((counts[x] - total * p) ** 2 / (total * p) for x, p in probs.items())
    assert ((chi_square / free) ** (1 / 3) - 1 + 2 / (9 * free)) * math.sqrt(4.5 * free) < 4


def equally(outcomes):
    return dict.fromkeys(outcomes := list(outcomes), 1 / len(outcomes))


def tuples(array):
    return Counter(map(tuple, np.asarray(array).tolist()))


def test_the_deck_is_shuffled_evenly_even_if_each_step_has_the_same_key():
    three, firsts, orders = batch("short series"), Counter(), Counter()
    for seed in range(20):
        states = three.init(keys(seed))
        firsts.update(states.current_player.tolist())
        for _ in range(16):  # to the second deal, which empties the deck
            actions = np.asarray(states.legal_action_mask).argmax(axis=1).astype(np.int32)
            states = three.step(states, actions, keys(seed))
        orders += tuples(
            np.asarray(states._history.deck_order)[np.asarray(states._table.game) == 1]
        )
    assert_drawn_by(firsts, equally(range(3)))
    assert orders.total() > 2000
    assert_drawn_by(orders, equally(set(permutations([0, 0, 0, 1, 1, 2, 2]))))


def test_the_virtual_clan_places_evenly_by_the_steps_key():
    states = batch(2).init(keys(0)[np.zeros(GAMES, int)])
    placed = Counter()
    for seed in range(20):
        after = batch(2).step(states, np.zeros(GAMES, np.int32), keys(seed))
        placed += tuples(after._table.cards[:, 2])
    assert_drawn_by(placed, equally(tuples(PLACEMENTS)))


def test_a_positions_open_cards_are_drawn_evenly_in_each_game():
    hands = [batch("given cards").init(keys(seed))._table.cards[:, 1:] for seed in range(10)]
    pairs = [
        (*own, *virtual)
        for own in PLACEMENTS[PLACEMENTS[:, 2] == 2].tolist()
        for virtual in PLACEMENTS[(PLACEMENTS[:, :2] == [1, 2]).all(axis=1)].tolist()
    ]
    assert_drawn_by(tuples(np.concatenate(hands).reshape(-1, 8)), equally(pairs))
    first, *_, second = (states._history.opening for states in drawn_games("given cards")[0])
    assert (first == second).all(axis=(1, 2)).mean() < 0.05


def test_resampling_changes_all_the_secrets_and_nothing_that_the_seat_sees():
    three, changed = batch("short series"), set()
    for states in drawn_games("short series")[0][::7]:
        for seat in range(3):
            world = three.resample(states, seat, keys(1))
            before, after = np.asarray(three.observe(states)), np.asarray(three.observe(world))
            assert (before[:, seat] == after[:, seat]).all()
            assert (world.observation == after[np.arange(GAMES), states.current_player]).all()
            fields = vars(decode_observation(before)), vars(decode_observation(after))
            changed |= {name for name in fields[0] if (fields[0][name] != fields[1][name]).any()}
            # Two states that differ in their secrets alone give the same world.
            worlds = (jax.device_get(three.resample(x, seat, keys(2))) for x in (states, world))
            assert jax.tree.all(jax.tree.map(np.array_equal, *worlds))
    assert changed == {"slots", "last_slots"}
    with pytest.raises(ValueError, match="resampled"):
        three.env.to_game(one(jax.device_get(world), 0))


def test_resampled_cards_are_uniform():
    states = jax.tree.map(lambda x: x[np.zeros(GAMES, int)], drawn_games("short series")[0][8])
    status, cards = states._table.status[0], states._table.cards[0]
    clan = max([1, 2], key=lambda each: (status[each] > 1).sum())
    shown, hands = status[clan] > 1, Counter()
    for seed in range(10):
        hands += tuples(batch("short series").resample(states, 0, keys(seed))._table.cards[:, clan])
    assert 0 < shown.sum() < 4
    assert_drawn_by(
        hands, equally(tuples(PLACEMENTS[(cards[clan] == PLACEMENTS)[:, shown].all(1)]))
    )


@pytest.mark.parametrize("name", ["random", "counter"])
def test_a_bot_plays_as_the_built_in_one_does(name, rng):
    phases = set()
    for states in drawn_games("large deck")[0][2:28:3]:
        turn = [np.repeat(x[:1], 3000, 0) for x in (states.observation, states.legal_action_mask)]
        theirs = set(load_policy(name).act(*turn, rng).tolist())  # which it draws evenly
        actions = Counter(getattr(ours, name)(KEY, *turn).tolist())
        assert actions.keys() == theirs
        if len(theirs) > 1:
            assert_drawn_by(actions, equally(theirs))
        phases.add(decode_observation(turn[0][0]).phase.argmax())
    assert phases == {Phase.EXTRA, Phase.PLACEMENT, Phase.GUESSING}


def test_observations_decode_as_in_numpy():
    seen = drawn_games("short series")[0][40].observation
    found, expected = vars(ours.decode_observation(seen)), vars(decode_observation(seen))
    jax.tree.map(np.testing.assert_array_equal, found, expected)


def test_a_script_continues_a_position():
    position = {"players": 2, "rows": [[0, 1], [1], [2, 2], [3, 3]], "extra": 4}
    env, script = ours.Clans(position=position), {"virtual_placements": [[5, 1, 2, 4]]}
    state = env.init(KEY, deck_order=[5, 5], **script)
    assert state._history.virtual_placements[state._table.round - 1] >= 0
    assert state._history.deck_order[8:11].tolist() == [5, 5, -1]
    game = env.to_game(state)
    game.step(0)
    assert game.chance["virtual_placements"] == script["virtual_placements"]


def test_a_step_calls_nothing_on_the_host():
    states = drawn_games("given cards")[0][0]
    traced = batch("given cards").step.trace(states, np.zeros(GAMES, np.int32), keys(0))
    assert "callback" not in str(traced.jaxpr) and not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_players": 6}, "num_players"),
        ({"env_version": 2}, "env_version"),
        ({"series": 2, "env_version": 0}, "no series"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"deck": "absent.toml"}, "deck"),
        ({"position": "duel-v0", "num_players": 3}, "has 2 players"),
        ({"position": {"players": 2}}, "rows"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        ours.Clans(**settings)


def test_bad_arguments_are_refused():
    env, states = batch("short series").env, drawn_games("short series")[0][0]
    state = one(states, 0)
    for cause, call in {
        "key must be one key": lambda: env.init(0),
        "use jax.vmap": lambda: env.init(keys(0)),
        "first_player": lambda: env.init(KEY, first_player=3),
        "only 2 of it": lambda: env.init(KEY, deck_order=[1, 1, 1]),
        "too many": lambda: jax.jit(env.init)(KEY, deck_order=np.zeros(8, int)),
        "two-player": lambda: jax.jit(env.init)(KEY, virtual_placements=PLACEMENTS[:1]),
        "action must be a whole number": lambda: env.step(state, 1.0, KEY),
        "one game": lambda: env.step(states, 0, KEY),
        "player must be": lambda: env.observe(state, 3),
        "A bot takes": lambda: ours.random(KEY, state.legal_action_mask, state.observation),
        "An observation is": lambda: ours.decode_observation(state.rewards),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()


def test_it_compiles_nothing_in_numba(tmp_path):
    code = f"""
import numba.core.event, jax
with numba.core.event.install_recorder("numba:compile") as compiled:
    from clans_env.jax import Clans
    for position in None, "duel-v0", {str(ROOT / "tests/data/position_v2.toml")!r}:
        env, key = Clans(position=position), jax.random.key(0)
        jax.eval_shape(lambda: env.step(env.init(key, deck_order=[0]), 0, key))
assert not compiled.buffer
"""
    done = run_python(code, env={"NUMBA_CACHE_DIR": str(tmp_path)})
    assert done.returncode == 0, done.stderr
