"""The slot network in torch."""

from functools import partial
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from clans_env.agents.modules.calls import Input
from clans_env.agents.modules.state import Constant
from clans_env.agents.networks import features as slots
from clans_env.agents.networks import layers
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.networks.slots import EFFECTS, UNIT
from clans_env.agents.policy import check_masks, sample_actions
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.learn.trunk import SlotTrunk
from clans_env.spec.arrays import ByteRows, Ints
from clans_env.spec.game import ROWS, VALUES
from clans_env.support.checks import brief, whole_number
from clans_env.view import check_env_version, check_observations

_FORBIDDEN = -1e4  # its exponential is exactly 0, and unlike -inf it gives no NaN in an entropy
_LARGEST_LOGIT = 4900  # beyond it, a forbidden action could outweigh a legal one
_SIZE_STEP = 64  # torch spends milliseconds preparing bfloat16 code for each new batch size

# This takes a slot's gains to a weight for each effect of naming each value.
_TO_EFFECTS = (layers.EFFECT_GAIN / UNIT) * np.vstack(
    [np.eye(len(EFFECTS)).repeat(VALUES, axis=1), np.eye(VALUES, VALUES * len(EFFECTS))]
)
_EFFECTS = len(EFFECTS) * VALUES  # the first features


class DivergenceError(ValueError):
    def __str__(self) -> str:
        return (
            "Training has diverged: the network's outputs are huge or not numbers. "
            "Start again with a lower learning rate."
        )


def slot_features(observations: ArrayLike, env_version: int = 1) -> Tensor:
    """Return the network's input by [slot, turn, feature], for turns of one player count.

    A slot is one clan's place at one row: `4 * offset + row`.
    """
    seen = check_observations(observations, check_env_version(env_version))
    return torch.from_numpy(slots.slot_features(seen)) / UNIT


def mask_flags(action_masks: Input) -> ByteRows:
    """Check masks, from NumPy or from torch, as every policy does."""
    if isinstance(action_masks, Tensor):
        action_masks = action_masks.detach().float().cpu()
    return check_masks(np.asarray(action_masks))


def log_probabilities(logits: Tensor, action_masks: Input | None) -> Tensor:
    if logits.numel() and not torch.stack(logits.detach().aminmax()).abs().max() < _LARGEST_LOGIT:
        raise DivergenceError  # NaN gets here too
    if action_masks is not None:
        flags = action_masks
        if not isinstance(flags, Tensor) or flags.dtype != torch.bool:
            flags = torch.from_numpy(mask_flags(flags))
        if flags.numel() != logits.numel():
            raise ValueError(
                f"The masks must have shape {tuple(logits.shape)}, not {tuple(flags.shape)}. Pass "
                "one for each observation."
            )
        # Torch is several times quicker on numbers than on booleans.
        forbidden = (1 - flags.view(torch.int8)).to(logits).view_as(logits)
        logits = logits.add(forbidden, alpha=_FORBIDDEN)
    return logits.log_softmax(dim=-1)


class SlotNetwork(SlotTrunk):
    """An actor-critic for any player count and deck. It is a policy too.

    `bfloat16` runs the layers in that type, which is much faster where the hardware has it. The
    weights themselves stay float32. With `env_version=0` it does not read the log of guesses.
    """

    def __init__(
        self,
        width: int = 64,
        depth: int = 2,
        *,
        bfloat16: bool = False,
        seed: int | None = None,
        env_version: int = 1,
    ) -> None:
        self.env_version = check_env_version(env_version)
        shapes = partial(layers.layer_shapes, env_version=self.env_version)
        super().__init__(width, depth, shapes, layers.HEADS, bfloat16, seed)
        self.to_effects = Constant(_TO_EFFECTS.T)

    @classmethod
    def from_policy(
        cls, policy: PolicySpec, *, bfloat16: bool = False, env_version: int | None = None
    ) -> Self:
        """Return a trainable copy of a weights file, or of a built-in policy that has weights.

        A later `env_version` than the policy's own adds that version's inputs, with no weight yet.
        """
        loaded = load_policy(policy)
        if not isinstance(loaded, NetworkPolicy) or loaded._weights.network["kind"] != "slots":
            raise ValueError(
                f"{brief(policy)} is not a slot network, so it has no weights to copy."
            )
        weights = loaded._weights
        version = weights.env_version if env_version is None else env_version
        version = whole_number("env_version", version, weights.env_version)
        width, depth = weights.network["width"], weights.network["depth"]
        network = cls(width, depth, bfloat16=bfloat16, env_version=version)
        for name, parameter in network._named().items():
            array = weights.arrays[name]
            parameter.data.zero_()[..., : array.shape[-1]] = torch.from_numpy(array)
        return network

    def to_policy(self) -> NetworkPolicy:
        return NetworkPolicy(self._frozen("slots", self.env_version))

    def forward(
        self, observations: Input, action_masks: Input | None = None, beliefs: Input | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return log-probabilities by turn and action, and values by turn.

        `beliefs`, as from `Beliefs.cards`, take the place of what counting says of hidden cards.
        """
        if isinstance(observations, Tensor):
            observations = observations.cpu().numpy()
        device = self.weights["embed"].device
        obs = check_observations(observations, self.env_version)
        turns = len(obs)
        if self.dtype == torch.bfloat16 and turns:
            obs = np.pad(obs, ((0, -turns % _SIZE_STEP), (0, 0)), mode="edge")
        features = torch.from_numpy(slots.slot_features(obs)).to(device)
        if beliefs is not None:
            features = features.float()
            _believe(features[:, :turns], torch.as_tensor(beliefs))
        logits, hidden = self._score(features)
        return log_probabilities(logits[:turns], action_masks), self._judge(hidden)[:turns].float()

    @torch.no_grad()
    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        probs = self(observations, action_masks)[0].softmax(dim=1).cpu().numpy()
        return np.asarray(sample_actions(probs, rng.random((len(probs), 1))))

    def _score(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Map unscaled features by [slot, turn] to logits by turn, and the slots' last layer."""
        features = features.to(self.dtype)
        slots, to_effects = self._trunk(features, UNIT), self.to_effects.tensor
        weight = torch.cat([self.weights["scores"], to_effects @ self.weights["worth"]])
        bias = torch.cat([self.biases["scores"], to_effects @ self.biases["worth"]])
        # By [output, slot and turn], so that each of the sums below runs along whole rows.
        heads = torch.addmm(bias[:, None].to(slots), weight.to(slots), slots.flatten(0, 1).T)
        by_value, for_row, gains = torch.split(heads, [VALUES, 1, _EFFECTS])
        effects = features.flatten(0, 1)[:, :_EFFECTS].T.contiguous()
        by_value = by_value + (gains * effects).view(len(EFFECTS), *by_value.shape).sum(dim=0)
        scores = torch.cat([by_value, for_row]).view(layers.SCORES, *slots.shape[:2])
        scores = scores.transpose(0, 1).flatten(0, 1).float()
        return scores.T @ self.to_logits.tensor[: len(scores)], slots

    def _judge(self, slots: Tensor) -> Tensor:
        """Map the slots' last layer to values by turn."""
        standing = self._linear("standing", self._clans(slots)).relu()
        outlook = self._linear("outlook", standing.sum(dim=0) / ROWS).relu()
        return self._linear("value", outlook)[:, 0]


def _believe(features: Tensor, beliefs: Tensor) -> None:
    """Rescale, in place, the effects of naming each value: all grow with the chance of a hit."""
    probs = beliefs.flatten(1, 2).transpose(0, 1)[: len(features)].to(features)
    by_counting = features[..., :VALUES] / UNIT
    ratios = torch.where(by_counting > 0, probs / by_counting, 1)
    features[..., :_EFFECTS] *= ratios.tile(len(EFFECTS))
