"""A critic that sees every card, and a head that learns to predict them. The policy sees neither.

clans train --network central_critic:Net --trainer central_critic:Critic --out runs/critic
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clans_env.learn import Moves, SlotHead, SlotTokens, Trainer


class Net(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.tokens, self.head = SlotTokens(), SlotHead(width)
        self.embed, self.own = nn.Linear(self.tokens.size, width), nn.Linear(width, width)
        self.table = nn.Linear(width, width)
        self.beliefs = nn.Linear(width, 5)  # a logit for each value that a slot's card may have
        self.cards = nn.Embedding(6, width)  # 0 is for a card that is not hidden
        self.judge = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def slots(self, observations: Tensor) -> Tensor:  # -> (B, slots, width)
        slots = self.embed(self.tokens(observations)).relu()
        return (self.own(slots) + self.table(slots.mean(dim=1, keepdim=True))).relu()

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        slots = self.slots(observations)
        return self.head(slots), self.judge(slots).mean(dim=(1, 2))

    def critic(self, slots: Tensor, cards: Tensor) -> Tensor:  # -> values (B,)
        return self.judge(slots + self.cards(cards)).mean(dim=(1, 2))


class Critic(Trainer):
    def slots_and_cards(self, moves: Moves) -> tuple[Tensor, Tensor]:
        slots = self.network.slots(moves.observations)
        return slots, moves.hidden_cards.flatten(1)[:, : slots.shape[1]].long()

    def values(self, moves: Moves) -> Tensor:
        """Measure the advantages from the critic's values, in place of the policy's own."""
        return self.network.critic(*self.slots_and_cards(moves))

    def loss(self, moves: Moves) -> Tensor:
        slots, cards = self.slots_and_cards(moves)
        critic_loss = moves.mean((self.network.critic(slots, cards) - moves.returns).square())
        hidden = cards > 0
        surprise = functional.cross_entropy(
            self.network.beliefs(slots)[hidden], cards[hidden] - 1, reduction="sum"
        )
        belief_loss = surprise / torch.clamp(hidden.sum(), min=1)
        self.log({"train/critic_loss": critic_loss, "train/belief_loss": belief_loss})
        return super().loss(moves) + critic_loss + 0.1 * belief_loss
