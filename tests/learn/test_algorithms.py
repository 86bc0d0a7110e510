"""The route for a new algorithm, and what `Moves` holds for it."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from clans_env import decode_action, decode_observation
from clans_env.arena import plot_curves
from clans_env.cli import main
from clans_env.learn import Moves, RecurrentNetwork, RNaD, Trainer, TrainingSettings
from clans_env.learn.decoys import Decoys
from tests.agents.test_weights import turns
from tests.learn import nets
from tests.learn.test_train import FLAGS, TOY, folder, toy, trainer_of  # noqa: F401
from tests.test_docs import ROOT


class Second(Trainer):
    """It trains a second network beside the policy."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.networks["mean"] = self.mean = nn.Linear(1, 1)
        self.optimizers.append(
            torch.optim.Adam(self.mean.parameters(), self.settings.learning_rate)
        )
        Second.latest = self

    def loss(self, moves):
        assert isinstance(moves, Moves)
        return super().loss(moves) + (self.mean(torch.ones(1)) - 9).square().sum()


def test_hidden_cards_are_those_that_the_others_turn_out_to_hold(players):
    trainer = trainer_of(nets.tiny(), players=players, horizon=60)
    trainer.collect()
    rollout = trainer.collectors[0].play(trainer.network)
    moves, hits = rollout.moves, 0
    seen, cards = decode_observation(moves.observations.numpy()), moves.hidden_cards.numpy()
    assert np.array_equal(cards[:, 1:] > 0, seen.slots[:, 1:, :, 0]) and not cards[:, 0].any()
    for now, then in zip(rollout.places[:-1].flat, rollout.places[1:].flat, strict=True):
        guess = decode_action(int(moves.actions[now]))
        if hasattr(guess, "offset") and seen.phase[then, 2]:
            hit = seen.backpacks[then].sum() - seen.backpacks[now].sum()
            assert hit == (cards[now, guess.offset, guess.row] == guess.value)
            hits += hit
    assert hits


def test_a_moves_cost_goes_to_the_other_seats():
    trainer = trainer_of(
        nets.tiny(), games=1, horizon=30, max_rounds=1, gae_lambda=1, minibatches=1
    )
    trainer.collect()
    rollout = trainer.collectors[0].play(trainer.network)
    last = np.flatnonzero(rollout.over[:, 0])[0]
    costs = torch.zeros(31)
    free = rollout.credit(costs, costs, 1).returns
    paid = rollout.credit(costs, costs.index_fill(0, torch.tensor(last), 2), 1).returns
    wanted = np.where(rollout.seats[: last + 1, 0] == rollout.seats[last, 0], -2, 1)
    assert (paid - free)[: last + 1].tolist() == pytest.approx(wanted)


def test_a_trainers_own_networks_are_seeded_trained_and_saved():
    toy(nets.tiny(), trainer=Second, learning_rate=0.1)
    trained = Second.latest.mean.bias.item()
    toy(nets.tiny(), "still", trainer=Second, learning_rate=0)
    assert trained > Second.latest.mean.bias.item() + 0.2
    for out in "run", "again":
        toy(nets.tiny(), out, trainer=Second, learning_rate=0.1)
        assert Second.latest.mean.bias.item() == trained


def test_a_subclass_builds_on_the_algorithm_that_is_asked_for():
    toy(nets.tiny(), trainer=Second, algorithm="rnad")
    assert isinstance(Second.latest, RNaD)
    with pytest.raises(ValueError, match="not rnad"):
        trainer_of(nets.tiny(), algorithm="rnad")


def test_a_folder_belongs_to_one_trainer_and_its_code(monkeypatch):
    source = "from clans_env.learn import Trainer\nSCALE = 2\nclass Mine(Trainer):\n"
    source += "    def loss(self, moves):\n        return SCALE * super().loss(moves)\n"

    def run(code, *flags, out="run"):
        monkeypatch.delitem(sys.modules, "mine", raising=False)
        Path("mine.py").write_text(code)
        return main(["train", "--out", out, *FLAGS, *flags])

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert run(source, "--trainer", "mine:Mine") == 0
    assert run(f"{source}# A comment\nunused = 3\n", "--trainer", "mine:Mine") == 0
    assert run(source.replace("= 2", "= 30"), "--trainer", "mine:Mine") == 1
    assert run(source.replace("*", "+ 1 *"), "--trainer", "mine:Mine") == 1
    assert run(source) == run(source, "--trainer", f"{__name__}:Second") == 1
    assert run(source, out="plain") == 0
    methods = {each.method for each in plot_curves(["run", "plain"], "curves.png")}
    assert methods == {"trainer=Mine", "trainer=None"}


def test_the_examples_head_learns_to_predict_the_cards():
    example = runpy.run_path(str(ROOT / "examples" / "central_critic.py"))
    sizes = {"games": 64, "minibatches": 8, "steps": 15_000, "learning_rate": 0.02}
    trainer = example["Critic"](example["Net"](), TrainingSettings(**TOY | sizes))
    *_, last = trainer.updates()
    assert last["train/belief_loss"] < np.log(5) - 0.1
    [moves] = trainer.collect()
    torch.testing.assert_close(moves.values, trainer.values(moves))
    assert not torch.equal(moves.values, moves.replay(trainer.network)[1])


def test_rnad_nears_the_equilibrium_of_kuhn_poker():
    pytest.importorskip("pyspiel")
    from tests.training import kuhn

    policy = kuhn.by_trainer("rnad", steps=100_000, **kuhn.SMALL)
    assert kuhn.by_openspiel(kuhn.KUHN, policy) < 0.06  # uniform play has 0.46


def test_a_decoy_is_any_hand_that_an_onlooker_thinks_possible(rng):
    seen = turns(3, env_version=1)[0]
    own = decode_observation(seen).slots[:, 0]
    [turn, *_] = np.flatnonzero(own[:, :, 0].sum(axis=1) == 2)
    many, seats = np.tile(seen[turn], (3000, 1)), np.arange(3000)
    decoys = Decoys(3000, rng)
    shown, differs = decoys.show(seats, many, seats < 0)
    hands, counts = np.unique(decode_observation(shown).slots[:, 0], axis=0, return_counts=True)
    assert counts == pytest.approx([500] * 6, abs=80) and (hands[..., 3:].sum(axis=1) <= 1).all()
    assert (hands[:, own[turn, :, 0] == 0] == own[turn, own[turn, :, 0] == 0]).all()
    assert np.array_equal(differs, (shown != many).any(axis=1))
    assert np.array_equal(shown[:, 32:], many[:, 32:])
    assert np.array_equal(decoys.show(seats, many, seats < 0)[0], shown)


class Tells(nn.Module):
    """Its guesses follow the hand that it saw at its last turn, and never the present one."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(3.0))

    def initial_memory(self, count):
        return torch.zeros(count, 5)

    def forward(self, observations, masks, memory, fresh):
        logits = []
        for seen, begins in zip(observations, fresh, strict=True):
            logits.append((self.scale * memory * ~begins[:, None]).tile(42)[:, :208])
            memory = seen[:, 3:8] * seen[:, :1]
        return torch.stack(logits), self.scale * torch.zeros(fresh.shape), memory


def test_the_penalty_finds_a_hand_that_is_kept_in_memory():
    figures = next(trainer_of(Tells(), games=64, players=2).updates())
    assert figures["guess information/2 players"] > 0.3


@pytest.mark.parametrize("algorithm", ["mmd", "ppo"])
def test_the_penalty_teaches_a_network_to_hide_its_hand(algorithm):
    told = []
    for price in 1e-9, 3:
        network = nets.SlotNetwork.from_policy("champion", env_version=1)
        sizes = {"games": 32, "minibatches": 4, "steps": 4000, "learning_rate": 0.01}
        trainer = trainer_of(network, algorithm=algorithm, information_penalty=price, **sizes)
        told.append([*trainer.updates()][-1]["guess information/3 players"])
    assert told[1] < told[0] / 2


def test_the_penalty_is_for_self_play_on_the_full_game():
    assert TrainingSettings().information_penalty > 0
    assert TrainingSettings(opponents="counter").information_penalty == 0
    assert TrainingSettings(position="scuffle-v0").information_penalty == 0
    assert trainer_of(RecurrentNetwork(4), information_penalty=0).collect()[0].redrawn is None


def test_a_trainers_own_optimizer_keeps_its_rates_and_its_state():
    class Slow(Second):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            groups = [{"params": [self.mean.weight], "lr": 1e-6}, {"params": [self.mean.bias]}]
            self.optimizers[-1] = torch.optim.Adafactor(groups, lr=1e-5)

    toy(nets.tiny(), trainer=Slow, anneal=0)
    rates = [group["lr"] for group in Second.latest.optimizers[-1].param_groups]
    assert rates == pytest.approx([1e-6, 1e-5])
    toy(nets.tiny(), trainer=Slow, anneal=0)
    assert len(Second.latest.optimizers[-1].state) == 2


def test_a_trainers_numbers_are_part_of_what_it_is():
    def make(scale):
        class Scaled(Trainer):
            shift = 0

            def loss(self, moves):
                return scale * super().loss(moves) + self.shift

        return Scaled

    for _ in range(2):
        toy(nets.tiny(), trainer=make(1))
    shifted = make(1)
    shifted.shift = 1
    for other in make(2), shifted:
        with pytest.raises(ValueError, match="the trainer's code"):
            toy(nets.tiny(), trainer=other)
