import numpy as np
import pytest
import torch

from clans_env import BatchEnv, BatchStep
from clans_env.learn import (
    Checkpoint,
    Muon,
    SlotNetwork,
    advantages_by_seat,
    sample_actions,
    slot_features,
)
from tests.agents.test_weights import turns
from tests.helpers import on_another_thread


def test_features_have_a_slot_for_each_clan_and_row(players):
    features = slot_features(
        BatchEnv(7, players, seed=0, env_version=1).reset().observation.astype(np.float32)
    )
    assert features.shape == (4 * max(players, 3), 7, 127)
    assert features.max() == 1


def test_a_network_keeps_its_play_when_it_moves_to_version_1():
    seen, masks = turns(3, env_version=1)
    later = SlotNetwork.from_policy("champion", env_version=1)
    earlier = SlotNetwork.from_policy("champion", env_version=0)
    torch.testing.assert_close(later(seen, masks), earlier(seen, masks))
    assert slot_features(seen, env_version=1).shape[2] == later.weights["embed"].shape[1] == 127
    with pytest.raises(ValueError, match="env_version must be"):
        SlotNetwork.from_policy(later.to_policy(), env_version=0)


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_no_luck_draws_an_action_of_no_chance(array):
    odds = array([[0, 0.25, 0, 0.75, 0]] * 4 + [[0.0] * 5])
    luck = array([[0], [0.24], [0.25], [1], [0.5]])
    assert sample_actions(odds, luck).tolist() == [1, 1, 3, 3, 0]


def test_a_checkpoint_keeps_any_network_and_its_optimizer(tmp_path):
    def start(seed):
        network = SlotNetwork(4, 1, seed=seed)
        return network, torch.optim.Adam(network.parameters())

    def update(network, optimizer):
        network.zero_grad()
        sum(each.square().sum() for each in network.parameters()).backward()
        optimizer.step()
        return network.to_policy().digest

    (first, adam), (second, fresh) = start(0), start(1)
    update(first, adam)
    saved = Checkpoint(tmp_path / "mine.npz", {"rate": 3})
    saved.step = 10
    saved.save({"net": first}, [adam])
    resumed = Checkpoint(tmp_path / "mine.npz", {"rate": 3})
    resumed.restore({"net": second}, [fresh])
    assert (resumed.step, update(second, fresh)) == (10, update(first, adam))
    with pytest.raises(ValueError, match="rate = 3, not 4"):
        Checkpoint(tmp_path / "mine.npz", {"rate": 4})


def test_a_checkpoint_has_many_readers_and_one_writer(tmp_path):
    mine = Checkpoint(tmp_path / "mine.npz", {})
    mine.save({}, [])
    theirs = on_another_thread(lambda: Checkpoint(tmp_path / "mine.npz", {}))
    for _ in range(2):
        with pytest.raises(OSError, match="Another run"):
            on_another_thread(lambda: theirs.save({}, []))
    mine.close()
    on_another_thread(lambda: (theirs.save({}, []), theirs.close()))
    assert [path.name for path in tmp_path.iterdir()] == ["mine.npz"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_takes_the_steps_of_torchs_own(dtype, rng):
    shapes = [(8, 24), (24, 8), (8, 24)]
    ours, theirs = ([torch.ones(shape) for shape in shapes] for _ in range(2))
    settings = {"momentum": 0.8, "weight_decay": 0.5}
    optimizers = [
        Muon(ours, dtype, **settings),
        torch.optim.Muon(theirs, adjust_lr_fn="match_rms_adamw", **settings),
    ]
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.from_numpy(rng.normal(size=one.shape)).float()
        for optimizer in optimizers:
            optimizer.step()
    for one, other in zip(ours, theirs, strict=True):
        assert (one - other).norm() < 0.05 * (other - 1).norm()


def test_each_seat_is_credited_along_its_own_moves():
    # Seats 0, 1, 0 move and seat 1 wins. Then seat 1 opens a game that is not finished.
    player = np.array([[0], [1], [0], [1], [0]])
    rewards = np.zeros((5, 1, 2), np.float32)
    rewards[3, 0] = -1, 1
    over = rewards.any(axis=2)
    values = np.array([[0.1], [0.2], [0.5], [0.9]], np.float32)
    steps = BatchStep(None, None, player, rewards, over, np.zeros_like(over))
    advantages, judged = advantages_by_seat(steps, values, gae_lambda=0.5)
    assert advantages[:, 0] == pytest.approx([0.4 + 0.5 * -1.5, 0.8, -1.5, 0])
    assert judged[:, 0].tolist() == [True, True, True, False]


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_a_network_reads_masks_as_every_policy_does(array):
    network, (seen, masks) = SlotNetwork(8, 1, seed=0), turns(3, env_version=1)
    assert torch.equal(network(seen, array(masks * 255.0))[0], network(seen, masks)[0])
    for forbidden in (-np.inf, np.nan):
        with pytest.raises(ValueError, match="negative, infinite or NaN"):
            network(seen, array(np.where(masks, 0, forbidden)))
    with pytest.raises(ValueError, match="one for each observation"):
        network(seen, array(masks[1:]))
