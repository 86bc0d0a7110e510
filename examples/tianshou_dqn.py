"""Self-play DQN in Tianshou, with one network for every seat. Needs `pip install tianshou`."""

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, ReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from clans_env import clans_v1

torch.manual_seed(0)
np.random.seed(0)  # noqa: NPY002 (Tianshou explores with the global generator)
env = PettingZooEnv(clans_v1.env(num_players=3))
net = Net(
    state_shape=env.observation_space["observation"].shape,
    action_shape=env.action_space.n,
    hidden_sizes=[128],
)
dqn = DQN(
    policy=DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.3),
    optim=AdamOptimizerFactory(lr=3e-4),
    # The next observation is another seat's, so learn from the game's end instead of from it.
    gamma=1.0,
    n_step_return_horizon=800,  # the most moves in 50 rounds of three players
)
table = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * 3, env=env)
buffer = ReplayBuffer(size=10_000)
collector = Collector(table, DummyVectorEnv([lambda: env]), buffer, exploration_noise=True)
collector.reset(gym_reset_kwargs={"seed": 0})

for update in range(3):
    with policy_within_training_step(table.policy):
        games = collector.collect(n_episode=2)
        table.update(buffer, sample_size=128)
    print(f"Update {update}: {games.n_collected_steps} moves, rewards {games.returns.tolist()}")
