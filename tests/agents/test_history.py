"""The slot features of version 1, against the events of a game."""

import numpy as np

from clans_env import Game
from clans_env.agents.networks.features import slot_features
from clans_env.agents.networks.slots import FEATURES, NUM_FEATURES, UNIT
from clans_env.spec.actions import GUESS, PLACE, PLACEMENTS
from clans_env.spec.observations import HIGHS
from tests.agents.test_weights import turns


def slots_of(game, seat):
    features = slot_features(game.observe(seat, env_version=1)[0][None])
    return np.ascontiguousarray(features[:, 0]).view(FEATURES).reshape(-1, 4)


def test_they_begin_with_those_of_version_0(players):
    seen = turns(players, env_version=1)[0]
    assert np.array_equal(slot_features(seen)[..., :80], slot_features(seen[:, :352].copy()))


def test_a_guess_is_shown_at_its_card_and_at_its_maker():
    game = Game(3, seed=0, first_player=0)
    for action in (0, PLACE, PLACE, PLACE + 119, GUESS + 20 + 5 * 2 + 3):  # clan 2, row 2, "4"
        game.step(action)
    slots = slots_of(game, 1)  # the maker is at offset 2, and its target at offset 1
    assert np.argwhere(slots["named"]).tolist() == [[1, 2, 3]]
    assert np.argwhere(slots["just_picked"]).tolist() == [[1, 2]]
    assert np.argwhere(slots["names_here"]).tolist() == [[2, 2, 3]]
    assert np.argwhere(slots["names"]).tolist() == [[2, row, 3] for row in range(4)]
    assert not slots["last_card"].any()

    while game.view(0).round == 1:
        game.step(int(game.observe(game.to_move)[1].argmax()))
    slots = slots_of(game, 1)
    assert (slots["last_card"].argmax(axis=2) + 1).tolist() == PLACEMENTS[[0, 119, 0]].tolist()
    assert slots["last_played"][1].tolist() == [[0, UNIT, UNIT, UNIT, UNIT]] * 4
    assert slots["last_names_here"][2, 2, 3] and not slots["named"].any()


def test_every_feature_varies_in_a_series():
    features = slot_features(turns(3, steps=150, env_version=1, series=3)[0])[..., 80:]
    assert (features.max(axis=(0, 1)) > 0).all() and (features.min(axis=(0, 1)) == 0).all()


def test_any_numbers_in_the_space_are_safe(rng):
    seen = rng.integers(0, HIGHS[1] + 1, (300, len(HIGHS[1])), dtype=np.int8)
    seen[:, :352] = turns(2, env_version=0)[0][:300]
    assert slot_features(seen).shape == (12, 300, NUM_FEATURES[1])
    assert np.array_equal(slot_features(seen)[..., :80], slot_features(seen[:, :352].copy()))
