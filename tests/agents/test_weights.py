"""Weights files, and the networks in them, without torch."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from clans_env import BatchEnv, Deck, Game, decode_observation, load_policy
from clans_env.agents.networks import weights as weights_format
from clans_env.arena import evaluate

DATA = Path(__file__).parents[1] / "data"
FIXTURE = DATA / "weights_v1_slots.npz"


def turns(players, steps=37, **settings):
    batch = BatchEnv(48, players, seed=0, **settings)
    seen = [batch.reset()] + [batch.step(batch.sample_actions()) for _ in range(steps)]
    return (
        np.concatenate([step.observation[:8] for step in seen]),
        np.concatenate([step.action_mask[:8] for step in seen]),
    )


def rewritten(path, header=None, **arrays):
    with np.load(FIXTURE) as archive:
        contents = dict(archive)
    text = json.dumps(json.loads(contents["header"].tobytes()) | (header or {}))
    contents |= {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    np.savez(path, **{name: array for name, array in contents.items() if array is not None})
    return path


@pytest.mark.parametrize("kind", ["slots", "mlp"])
def test_version_1_files_still_give_their_probabilities_and_values(kind):
    policy = load_policy(DATA / f"weights_v1_{kind}.npz")
    with np.load(DATA / "weights_v1_outputs.npz") as then:
        seen, masks = then["observations"], then["masks"]
        np.testing.assert_allclose(policy.probabilities(seen, masks), then[kind], atol=1e-5)
        np.testing.assert_allclose(policy.values(seen), then[f"{kind}_values"], atol=1e-4)


def test_a_file_for_version_1_of_the_environment_still_gives_its_answers(tmp_path):
    load_policy(DATA / "weights_v1_history.npz").save(tmp_path / "copy.npz")
    policy = load_policy(tmp_path / "copy.npz")
    assert (policy.env_version, load_policy(FIXTURE).env_version) == (1, 0)
    with np.load(DATA / "weights_v1_history_outputs.npz") as then:
        seen, masks = then["observations"], then["masks"]
        np.testing.assert_allclose(policy.probabilities(seen, masks), then["odds"], atol=1e-5)
        np.testing.assert_allclose(policy.values(seen), then["values"], atol=1e-4)
    with pytest.raises(ValueError, match="needs observations of version 1"):
        policy.values(seen[:, :352])
    assert evaluate(policy, "counter", games=12).games == 12


def test_saving_and_pickling_keep_the_weights(tmp_path):
    policy = load_policy(FIXTURE)
    policy.save(tmp_path / "copy")
    assert load_policy(tmp_path / "copy").digest == policy.digest
    assert pickle.loads(pickle.dumps(policy)).digest == policy.digest
    changed = rewritten(tmp_path / "other.npz", **{"value.bias": np.ones(1, np.float32)})
    assert load_policy(changed).digest != policy.digest


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"version": 2}, {}, "version is 2.*Upgrade"),
        ({"environment": "clans_v2"}, {}, "environment is 'clans_v2'.*Upgrade"),
        ({"environment": "clans_v1"}, {}, "embed.weight.*should have shape"),
        ({"format": "other"}, {}, "not that of a weights file"),
        ({"network": {"kind": "transformer"}}, {}, "does not know the network"),
        ({"network": {"kind": "slots", "width": 9, "depth": 1}}, {}, "should have shape"),
        ({"network": {"kind": "slots", "width": 8, "depth": 10**9}}, {}, "depth must be"),
        ({"network": None}, {}, "damaged"),
        ({}, {"value.bias": None}, "value.bias.*not None"),
        ({}, {"spare": np.zeros(1, np.float32)}, "spare"),
        ({}, {"value.bias": np.array([np.nan], np.float32)}, "finite"),
        ({}, {"value.bias": np.zeros(1)}, "float32"),
        ({}, {"value.bias": np.array([print], object)}, "other than whole arrays of numbers"),
    ],
)
def test_a_mismatched_file_is_refused_with_the_cause(tmp_path, header, arrays, message):
    with pytest.raises(ValueError, match=message):
        load_policy(rewritten(tmp_path / "bad.npz", header, **arrays))


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(tmp_path, kept):
    data = FIXTURE.read_bytes()
    (tmp_path / "cut.npz").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(ValueError, match=r"cut\.npz.*cut off"):
        load_policy(tmp_path / "cut.npz")


def test_a_flipped_bit_is_noticed(tmp_path):
    data = bytearray(FIXTURE.read_bytes())
    data[data.index(b"embed.weight") + 400] ^= 1
    (tmp_path / "flipped.npz").write_bytes(data)
    with pytest.raises(ValueError, match="damaged"):
        load_policy(tmp_path / "flipped.npz")


def test_sizes_are_checked_before_anything_is_allocated(tmp_path, monkeypatch):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(ValueError, match="whole arrays"):
        load_policy(tmp_path / "huge.npz")
    monkeypatch.setattr(weights_format, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="more than the limit"):
        load_policy(FIXTURE)


def test_the_champion_is_a_distribution_over_legal_moves_on_any_deck(players, rng):
    champion = load_policy("champion")
    for deck in (None, Deck(list("abcdefghijkl"), [10] * 12, range(12)), Deck(["one"], [2], [0])):
        seen, masks = turns(players, deck=deck)
        probabilities = champion.probabilities(seen, masks)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
        assert not probabilities[masks == 0].any()
        assert masks[np.arange(len(masks)), champion.act(seen, masks, rng)].all()
        assert np.isfinite(champion.values(seen)).all()


def test_a_turn_gets_the_same_answer_whatever_else_is_in_the_batch():
    champion = load_policy("champion")
    parts = [turns(players) for players in (5, 2, 3)]
    together = champion.probabilities(*map(np.concatenate, zip(*parts, strict=True)))
    apart = np.concatenate([champion.probabilities(*part) for part in parts])
    np.testing.assert_allclose(together, apart, atol=1e-4)


def test_empty_batches_and_empty_masks(rng):
    champion = load_policy("champion")
    seen, masks = turns(3, steps=0)
    assert champion.act(seen[:0], masks[:0], rng).shape == (0,)
    assert not champion.probabilities(seen, 0 * masks).any()
    assert not champion.act(seen, 0 * masks, rng).any()


def test_the_champion_samples_its_probabilities(rng):
    game = Game(2, seed=0)
    game.step(0)
    seen, mask = (np.tile(array, (4000, 1)) for array in game.observe(game.to_move))
    champion = load_policy("champion")
    counts = np.bincount(champion.act(seen, mask, rng), minlength=208)
    np.testing.assert_allclose(counts / 4000, champion.probabilities(seen, mask)[0], atol=0.015)
    assert np.count_nonzero(counts) > 20


def test_the_champion_values_its_own_backpacks_and_fears_a_rivals():
    seen = np.tile(Game(3, seed=0, first_player=0).observe(0)[0], (3, 1))
    backpacks = decode_observation(seen).backpacks
    backpacks[0, 0] = backpacks[2, 1] = 6
    ahead, level, behind = load_policy("champion").values(seen)
    assert ahead - 0.2 > level > behind + 0.1


@pytest.mark.parametrize("name", ["champion", "selfplay"])
def test_a_shipped_network_beats_the_counter(name, players):
    result = evaluate(name, "counter", num_players=players, games=600)
    assert result.ci95[0] > 1.15 * result.equal_share
