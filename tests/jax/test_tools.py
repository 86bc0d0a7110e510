"""What works on Pgx's own games: JAX's tools, its strict settings, and the rest of Pgx's names."""

from contextlib import ExitStack

import numpy as np
import pytest

from tests.jax.test_game import (
    GAMES,
    KEY,
    PLACEMENTS,
    assert_drawn_by,
    batch,
    drawn_games,
    equally,
    jax,
    keys,
    one,
    ours,
    tuples,
)

KINDS = ["large deck", "short series", "given cards"]  # version 0, and with a virtual clan or none


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


def through_flax(states, template, _):
    from flax import serialization

    return serialization.from_bytes(template, serialization.to_bytes(states))


def through_orbax(states, template, folder):
    from orbax.checkpoint import StandardCheckpointer

    with StandardCheckpointer() as checkpointer:
        checkpointer.save(folder / "states", states)
        checkpointer.wait_until_finished()
        return checkpointer.restore(folder / "states", template)


@pytest.mark.parametrize("stored", [through_flax, through_orbax])
@pytest.mark.parametrize("name", KINDS)
def test_a_stored_state_plays_on(name, stored, tmp_path):
    trace, moves = drawn_games(name)
    restored = stored(jax.device_put(trace[9]), jax.device_put(trace[0]), tmp_path)
    assert_same(batch(name).step(jax.device_get(restored), moves[9], keys(10)), trace[10])


@pytest.mark.parametrize("x64", [False, True])
def test_everything_traces_under_the_strictest_settings(x64):
    env = ours.Clans(2, series=2, max_rounds=2)

    def play(key):
        first, second, third, fourth, fifth = jax.random.split(key, 5)
        state = env.init(first, deck_order=[0], first_player=1, virtual_placements=PLACEMENTS[:1])
        turn = env.observe(state, state.current_player), state.legal_action_mask
        action = ours.random(second, *turn) + ours.counter(third, *turn)
        return state, env.resample(env.step(state, action, fourth), 0, fifth)

    with ExitStack() as stack:
        for setting in [
            jax.numpy_rank_promotion("raise"),
            jax.numpy_dtype_promotion("strict"),
            jax.legacy_prng_key("error"),
            jax.debug_key_reuse(True),
            jax.checking_leaks(),
            jax.enable_x64(x64),
        ]:
            stack.enter_context(setting)
        before, after = jax.eval_shape(play, jax.random.key(0))
    assert before == after  # as a loop's carry must be


@pytest.mark.parametrize("name", ["short series", "given cards"])
def test_checkify_finds_no_fault_in_whole_games(name):
    from jax.experimental import checkify

    trace, moves = drawn_games(name)
    step = jax.jit(jax.vmap(checkify.checkify(batch(name).env.step, checkify.all_checks)))
    for states, actions in zip(trace, moves, strict=False):
        assert step(states, actions, keys(0))[0].get() is None


def test_it_has_pgxs_names():
    for name, version in ("large deck", "v0"), ("short series", "v1"):
        env, states = batch(name).env, drawn_games(name)[0][9]
        assert (env.id, env.version, states.env_id) == ("clans", version, "clans")
        assert_same(jax.vmap(env.observe)(states), states.observation)


def test_a_step_with_no_key_draws_evenly_and_a_resampled_state_draws_afresh():
    two, actions = batch(2), np.zeros(GAMES, np.int32)
    starts = [two.init(keys(seed)) for seed in range(10)]
    copies = jax.tree.map(lambda each: each[actions], starts[0])
    for batches in starts, [two.resample(copies, 0, keys(seed)) for seed in range(10)]:
        placed = [two.step(states, actions)._table.cards[:, 2] for states in batches]
        assert_drawn_by(tuples(np.concatenate(placed)), equally(tuples(PLACEMENTS)))


def test_no_number_is_cut_down_to_a_legal_one():
    env, state = batch("short series").env, one(drawn_games("short series")[0][0], 0)
    forfeit = env.step(state, 208, KEY)
    assert forfeit.rewards.any() and not env.step(state, np.int64(0), KEY).rewards.any()
    for action in np.int64(2**32), np.array(-(2**32)), np.uint64(2**63), 2**100, np.uint32(2**31):
        assert_same(env.step(state, action, KEY), forfeit)
    with jax.enable_x64(True):
        assert_same(env.step(state, jax.numpy.int64(2**32), KEY), forfeit)
    seen = jax.vmap(env.observe, (None, 0))(state, np.array([0, -1, 3, 256]))
    assert seen.any(axis=1).tolist() == [True, False, False, False]
