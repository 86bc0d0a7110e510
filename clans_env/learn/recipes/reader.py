"""The reader's network in torch."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from clans_env.agents.modules.state import Constant
from clans_env.agents.networks.layers import EFFECT_GAIN
from clans_env.agents.networks.slots import FEATURES, UNIT
from clans_env.agents.reader import layers
from clans_env.agents.reader.layers import (
    BELIEFS,
    BELIEFS_AT,
    CARD_EFFECTS,
    INPUTS,
    JUDGEMENT,
    MOVES,
    PLAIN,
)
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.learn.network import SlotNetwork, log_probabilities
from clans_env.learn.trunk import SlotTrunk
from clans_env.spec.actions import GUESS
from clans_env.spec.game import ROWS, VALUES


def _places(record: np.dtype[np.void], size: int, first: int = 0) -> dict[str, Tensor]:
    """Number the entries of each field of a record."""
    return {
        name: first + at // size + torch.arange(kind.itemsize // size).view(kind.shape)
        for name, (kind, at, *_) in (record.fields or {}).items()
    }


_MOVES, _JUDGEMENT = _places(MOVES, 4), _places(JUDGEMENT, 4)
_INPUTS = _places(FEATURES, 1) | _places(BELIEFS, 1, BELIEFS_AT)
# The outputs that score a slot's five values, by style and by the mover's card in its row. A sixth
# "card" is for the mover's own slots, where each value is scored as the card.
_TABLES = torch.cat([_MOVES["table"], _MOVES["table"].diagonal(dim1=1, dim2=2)[:, None]], dim=1)
_GAINS = torch.cat([_MOVES["hit"], _MOVES["effects"], _MOVES["log_hit"][:, None]], dim=1)
_SCORING = torch.cat([_TABLES, _GAINS[:, None].expand(-1, VALUES + 1, -1)], dim=2)


class Outputs(NamedTuple):
    log_probs: Tensor  # by turn and action, in each turn's style
    plain: Tensor  # the same, for the plain style
    shares: Tensor  # expected win shares, by turn and the clan's offset from the mover
    slant: Tensor  # by turn: how far it favours some of the values that a player's card may have


class ReaderNetwork(SlotTrunk):
    """The network of `reader`. It learns from the `Lessons` that a `ReaderTable` gives."""

    def __init__(
        self, width: int = 64, depth: int = 2, *, bfloat16: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(width, depth, layers.layer_shapes, layers.HEADS, bfloat16, seed)
        self.scoring = Constant(_SCORING)
        self.stakes, self.gains = Constant(_JUDGEMENT["stakes"]), Constant(_JUDGEMENT["gains"])

    @classmethod
    def from_policy(cls, policy: PolicySpec, *, bfloat16: bool = False, seed: int = 0) -> Self:
        """Return a trainable copy of a reader, or a reader that begins as a slot network does."""
        loaded = load_policy(policy)
        if isinstance(loaded, ReaderPolicy):
            weights = loaded._network.weights
            network = cls(weights.network["width"], weights.network["depth"], bfloat16=bfloat16)
            for name, parameter in network._named().items():
                parameter.data[:] = torch.from_numpy(weights.arrays[name])
            return network
        source = SlotNetwork.from_policy(loaded)
        network = cls(source.width, source.depth, bfloat16=bfloat16, seed=seed)
        old = {name: each.data for name, each in source._named().items()}
        new = {name: each.data for name, each in network._named().items()}
        new["embed.weight"].zero_()[:, :BELIEFS_AT] = old.pop("embed.weight")[:, :BELIEFS_AT]
        for name in old:
            if name.split(".")[0] not in (*source.heads, "outlook"):
                new[name][:] = old[name]
        for part in ("weight", "bias"):
            moves, gains = new[f"moves.{part}"], old[f"worth.{part}"]
            moves[_MOVES["table"]] = old[f"scores.{part}"][:VALUES]
            moves[_MOVES["hit"]] = gains[0] + gains[1 + CARD_EFFECTS :]
            moves[_MOVES["effects"]] = gains[1 : 1 + CARD_EFFECTS]
        return network

    def to_policy(self) -> ReaderPolicy:
        return ReaderPolicy(self._frozen("reader", 1))

    @torch.no_grad()
    def adopt_plain_style(self) -> None:
        """Make every style play as the plain one does, and give an exploiter a reader's values."""
        for layer in (self.weights, self.biases):
            for places in _MOVES.values():
                layer["moves"][places] = layer["moves"][places[PLAIN]].clone()
            for places in (_JUDGEMENT["stakes"], _JUDGEMENT["gains"]):
                layer["judgement"][places] = layer["judgement"][places[0]]
            layer["value"][1] = layer["value"][0]

    def forward(
        self, samples: Tensor, masks: Tensor, cards: Tensor, styles: Tensor, roles: Tensor
    ) -> Outputs:
        """`cards` are by turn and slot, with 0 for none, and `roles` by turn and player."""
        given = samples.transpose(0, 1).to(self.dtype, memory_format=torch.contiguous_format) / UNIT
        slots = self._trunk(given[..., :INPUTS])
        given, cards = given.float(), cards.T.long()
        held = (cards - 1).clamp(min=0)
        outputs = self._linear("moves", slots)
        own_moves, plain_moves = (
            log_probabilities(self._logits(outputs, given, held[:ROWS], each), masks)
            for each in (styles, torch.full_like(styles, PLAIN))
        )
        own = ROWS * roles.shape[1]  # the virtual clan has no value
        judgement = self._linear("judgement", slots[:own]).float()
        stakes = self._stakes(
            judgement, given[:own], held[:own], roles.T.repeat_interleave(ROWS, 0)
        )
        logits = (stakes * (cards[:own] > 0)).reshape(-1, ROWS, len(roles)).sum(dim=1)
        logits = logits + self._standing(slots).gather(2, roles.T[..., None])[..., 0]
        shares = (logits - np.log(roles.shape[1] - 1)).sigmoid().T
        return Outputs(own_moves, plain_moves, shares, _slant(own_moves, given[ROWS:own]))

    def _logits(self, outputs: Tensor, given: Tensor, hand: Tensor, styles: Tensor) -> Tensor:
        cards = hand.repeat(len(given) // ROWS, 1)
        cards[:ROWS] = VALUES
        outputs = outputs.gather(2, self.scoring.tensor[styles, cards]).float()
        table, hit, gains, log_hit = torch.split(outputs, [VALUES, VALUES, CARD_EFFECTS, 1], dim=2)
        probs, effects = _field(given, "expected"), torch.split(given[..., INPUTS:], VALUES, dim=2)
        effect_sum = hit * probs
        for gain, effect in zip(torch.split(gains, 1, dim=2), effects, strict=True):
            effect_sum = effect_sum + gain * effect
        scores = table + EFFECT_GAIN * effect_sum + log_hit * (probs + layers.LONG_SHOT).log()
        # Showing a card is scored as that card, and an extra, when there is no card, as a 1.
        for_row = scores.gather(2, hand.repeat(len(given) // ROWS, 1)[..., None])
        scores = torch.cat([scores, for_row], dim=2).transpose(0, 1).flatten(1)
        return scores @ self.to_logits.tensor[: scores.shape[1]]

    def _stakes(self, judgement: Tensor, given: Tensor, held: Tensor, roles: Tensor) -> Tensor:
        """Return what each card adds to its owner's log-odds of winning."""
        expected, exposed, leads = (
            _field(given, name).gather(2, held[..., None])
            for name in ("expected", "exposed", "leads")
        )
        places = [self.stakes.tensor[roles, held, None], self.gains.tensor[roles]]
        sizes = torch.cat(
            [torch.ones_like(leads), expected, exposed, leads, leads * exposed], dim=2
        )
        return (judgement.gather(2, torch.cat(places, dim=2)) * sizes).sum(dim=2)

    def _standing(self, slots: Tensor) -> Tensor:
        clans = self._clans(slots)
        table = self._linear("outlook", clans.sum(dim=0) / ROWS)
        return self._linear("value", (self._linear("standing", clans) + table).relu()).float()


def _field(given: Tensor, name: str) -> Tensor:
    places = _INPUTS[name].flatten()
    return given[..., int(places[0]) : int(places[-1]) + 1]


def _slant(log_probs: Tensor, given: Tensor) -> Tensor:
    """Return the mean distance from even naming, over the cards that the mover may pick."""
    possible = _field(given, "unshown").transpose(0, 1)
    logs = log_probs[:, GUESS : GUESS + VALUES * len(given)].reshape(possible.shape)
    probs = logs.exp() * possible
    even = probs.sum(dim=2, keepdim=True) / possible.sum(dim=2, keepdim=True).clamp(min=1)
    picked = probs.sum(dim=2)
    nats = (probs * (logs - (even + 1e-12).log())).sum(dim=2) / (picked + 1e-9)
    # What a bluffer gains grows as the root of those nats. The 0.03 keeps the gradient finite.
    return (picked * ((nats + 0.03).sqrt() - math.sqrt(0.03))).sum(dim=1)
