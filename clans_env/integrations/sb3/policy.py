"""The slot network as a MaskablePPO policy."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from clans_env.agents.policy import sample_actions
from clans_env.envs.spaces import version_of_space
from clans_env.learn.network import SlotNetwork, mask_flags
from clans_env.spec.arrays import Flags


class ClansPolicy(MaskableActorCriticPolicy):
    """Use it as `MaskablePPO(ClansPolicy, env)`. `policy_kwargs` shapes its `SlotNetwork`."""

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: "spaces.Discrete[np.int64]",
        lr_schedule: Schedule,
        width: int = 64,
        depth: int = 2,
        bfloat16: bool = False,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, object] | None = None,
    ) -> None:
        if (env_version := version_of_space(observation_space)) is None:
            raise ValueError("ClansPolicy needs the game's own observations. Remove the wrapper.")
        self._env_version = env_version
        self._shape: dict[str, Any] = {"width": width, "depth": depth, "bfloat16": bfloat16}
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _build(self, lr_schedule: Schedule) -> None:
        # SB3 has put the model's seed into torch's generator.
        seed = int(torch.randint(2**62, ()))
        self.network = SlotNetwork(**self._shape, seed=seed, env_version=self._env_version)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, object]:
        return self._shape | {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
        }

    # The two hot methods pass over SB3's distribution object, which normalises several times.
    # They take softmax where exp would do, because exp is slow on forbidden actions' logs.

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Flags | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.network(obs, action_masks)
        if deterministic:
            actions = log_probs.argmax(dim=1)
        else:
            actions = sample_actions(log_probs.softmax(dim=1), 1 - torch.rand_like(values[:, None]))
        return actions, values[:, None], log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.network(obs, action_masks)
        taken = log_probs.gather(1, actions.long().reshape(-1, 1))[:, 0]
        return values[:, None], taken, -(log_probs.softmax(dim=1) * log_probs).sum(dim=1)

    def get_distribution(self, obs: Any, action_masks: Flags | None = None) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(self.network(obs)[0])
        if action_masks is not None:
            distribution.apply_masking(mask_flags(action_masks))
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network(obs)[1]
        return values[:, None]
