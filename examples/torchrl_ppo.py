"""Self-play PPO in TorchRL, with one network for every seat. Needs `pip install torchrl`.

Rewards arrive on the game's last step, whoever made it, so each move is credited with its own
seat's. TorchRL warns about every PettingZoo version but 1.24.3.
"""

import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torchrl.envs import DTypeCastTransform, MarlGroupMapType, PettingZooWrapper, TransformedEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

from clans_env import clans_v1

SEEN, MASK = ("agents", "observation", "observation"), ("agents", "action_mask")
ACTION, LOG_PROB, VALUE = ("agents", "action"), ("agents", "log_prob"), ("agents", "value")

torch.manual_seed(0)
clans = clans_v1.env(num_players=3)
env = TransformedEnv(
    PettingZooWrapper(clans, use_mask=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, seed=0),
    DTypeCastTransform(torch.int8, torch.float32, in_keys=[SEEN]),
)
inputs, actions = env.observation_spec[SEEN].shape[-1], env.full_action_spec[ACTION].n
actor = ProbabilisticActor(
    TensorDictModule(MLP(inputs, actions, num_cells=[128]), [SEEN], [("agents", "logits")]),
    in_keys={"logits": ("agents", "logits"), "mask": MASK},
    out_keys=[ACTION],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
    log_prob_key=LOG_PROB,
)
critic = TensorDictModule(MLP(inputs, 1, num_cells=[128]), [SEEN], [VALUE])
ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.05)
ppo.set_keys(action=ACTION, sample_log_prob=LOG_PROB, value=VALUE)
optimizer = torch.optim.Adam(ppo.parameters(), lr=3e-4)


@torch.no_grad()
def play_game() -> TensorDictBase:
    """Return a game's moves, each credited with the final reward of the seat that made it."""
    game = env.rollout(max_steps=1000, policy=actor)
    # Every seat is observed at every step, and "mask" marks the one that moved.
    game["agents", "outcome"] = game["next", "agents", "reward"][-1].expand(len(game), -1, -1)
    moved = game["agents"][game["agents", "mask"]]
    moves = critic(game.select().update({"agents": moved}))
    moves["value_target"] = moves["agents", "outcome"]
    moves["advantage"] = moves["value_target"] - moves[VALUE]
    return moves


for update in range(3):
    moves = torch.cat([play_game() for _ in range(2)])
    for _ in range(4):
        losses = ppo(moves)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()
    print(f"Update {update}: {len(moves)} moves, critic's loss {losses['loss_critic'].item():.3f}")
