"""The two ends of a network of your own: observations to slot tokens, and tokens to logits."""

import torch
from torch import Tensor, nn

from clans_env.agents.modules.state import Constant
from clans_env.agents.networks.features import slot_features
from clans_env.agents.networks.layers import SCORES, TO_LOGITS
from clans_env.agents.networks.slots import NUM_FEATURES, UNIT
from clans_env.spec.game import MAX_CLANS, ROWS, VIRTUAL_CLAN
from clans_env.support.checks import whole_number
from clans_env.view import check_env_version, check_observations


class SlotTokens(nn.Module):
    """Maps observations (..., observation) to a token for each slot (..., slots, `size`)."""

    def __init__(self, env_version: int = 1) -> None:
        super().__init__()
        self.env_version = check_env_version(env_version)
        self.size = NUM_FEATURES[self.env_version]

    # The features are compiled code already, which torch cannot trace.
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, observations: Tensor) -> Tensor:
        observations = torch.as_tensor(observations)
        turns = observations.reshape(-1, observations.shape[-1]).cpu()
        features = torch.from_numpy(slot_features(check_observations(turns, self.env_version)))
        # Bytes are the cheaper to move and to rearrange.
        tokens = features.to(observations.device).transpose(0, 1).contiguous().float().div_(UNIT)
        return tokens.view(*observations.shape[:-1], *tokens.shape[1:])


class SlotHead(nn.Module):
    """Maps a vector for each slot (..., slots, `width`) to logits (..., 208)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scores = nn.Linear(whole_number("width", width, 1), SCORES)
        for parameter in self.scores.parameters():
            parameter.data *= 0.01  # the policy starts near uniform
        self.to_logits = Constant(TO_LOGITS)

    def forward(self, slots: Tensor) -> Tensor:
        counts = [ROWS * clans for clans in range(VIRTUAL_CLAN + 1, MAX_CLANS + 1)]
        if slots.shape[-2:] not in [(count, self.scores.in_features) for count in counts]:
            raise ValueError(
                f"SlotHead takes shape (B, slots, {self.scores.in_features}), with the slots that "
                f"SlotTokens gave, not {tuple(slots.shape)}."
            )
        scores: Tensor = self.scores(slots).flatten(-2)
        return scores @ self.to_logits.tensor[: scores.shape[-1]]
