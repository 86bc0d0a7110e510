"""Self-play MAPPO in BenchMARL: `python benchmarl_mappo.py [BATCHES]` writes mappo/weights.npz.

Needs `pip install benchmarl`, best in a virtual environment of its own. BenchMARL 1.5 requires a
TorchRL before 0.12, and this project's tests one from 0.15 on, so no extra includes it.

It plays `parallel_env`, and leaves idle seats out of the policy's loss.
"""

import sys
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from benchmarl.algorithms import MappoConfig
from benchmarl.environments import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig, Model, ModelConfig
from torchrl.envs import PettingZooWrapper

from clans_env import clans_v1
from clans_env.arena import evaluate
from clans_env.learn import SlotNetwork

SEED, OUT = 0, Path("mappo")
MASK = ("player", "action_mask")
network = SlotNetwork(width=32, depth=1, seed=SEED, env_version=1)


class Clans(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        seeds = count(seed)  # BenchMARL would give every copy the same deals
        return lambda: PettingZooWrapper(
            clans_v1.parallel_env(**self.config), return_state=True, seed=next(seeds)
        )

    def supports_discrete_actions(self):
        return True

    def max_steps(self, env):
        return 1200  # more than 50 rounds can take


class Actor(Model):
    """The slot network, for every seat."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.network = network

    def _forward(self, batch):
        seen, choosing = batch[self.in_key], has_choice(batch)  # (..., seats, 810), (..., seats)
        logits = seen.new_zeros(batch[MASK].shape)
        logits[choosing] = self.network(seen[choosing])[0]
        return batch.set(self.out_key, logits)


@dataclass
class ActorConfig(ModelConfig):
    @staticmethod
    def associated_class():
        return Actor


def has_choice(batch):
    """BenchMARL drops the infos before its update, but an idle seat has one legal action."""
    return batch[MASK].sum(dim=-1) > 1


def leave_out_idle_seats(ppo, inputs, losses):
    """Only the critic learns from them, since advantages pass through every step's value."""
    for name in ("loss_objective", "loss_entropy"):
        losses[name] = losses[name][has_choice(inputs[0])]
    return losses.apply(lambda loss: loss.mean(), batch_size=[])


config = replace(
    ExperimentConfig.get_from_yaml(),
    max_n_iters=int(sys.argv[1]) if sys.argv[1:] else 30,
    max_n_frames=None,
    on_policy_collected_frames_per_batch=2000,
    on_policy_n_minibatch_iters=2,
    on_policy_minibatch_size=500,
    gamma=1.0,
    lr=6e-3,
    loggers=[],  # the default includes Weights & Biases
    evaluation=False,  # every seat plays alike, so the mean return is always 0
    create_json=False,
    save_folder=str(OUT),
)
# The seats are rivals, so each needs a value of its own.
mappo = replace(MappoConfig.get_from_yaml(), share_param_critic=False, lmbda=0.95)
critic = replace(MlpConfig.get_from_yaml(), num_cells=[64])

OUT.mkdir(exist_ok=True)
experiment = Experiment(
    Clans("clans", {"num_players": 3}), mappo, ActorConfig(), SEED, config, critic
)
experiment.losses["player"].reduction = "none"
experiment.losses["player"].register_forward_hook(leave_out_idle_seats)

untrained = network.to_policy()
experiment.run()
network.to_policy().save(OUT / "weights.npz")
for field in ("random", "counter"):
    print("Before:", evaluate(untrained, field, games=3000))
    print("After:", evaluate(network.to_policy(), field, games=3000))
