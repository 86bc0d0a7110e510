"""Networks as users write them, right and wrong. Ranks and workers import this."""

import warnings

import torch
from torch import nn

from clans_env import load_policy
from clans_env.learn import SlotHead, SlotNetwork, SlotTokens


class Small(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.tokens, self.head = SlotTokens(), SlotHead(width)
        self.embed, self.value = nn.Linear(self.tokens.size, width), nn.Linear(width, 1)

    def forward(self, observations, masks):
        slots = self.embed(self.tokens(observations)).relu()
        return self.head(slots), self.value(slots.mean(dim=1))[:, 0]


class Wider(Small):
    def __init__(self):
        super().__init__(24)


class Awkward(nn.Module):
    """Flat, on version 0, and with each thing that makes a module hard to keep."""

    env_version = 0

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(352, 16), nn.BatchNorm1d(16), nn.Dropout(0.1))
        self.header, self.unused = nn.LazyLinear(209), nn.Linear(1, 1)
        self.frozen = nn.Parameter(torch.ones(1), requires_grad=False)
        self.causal = nn.Buffer(torch.tensor([0, -torch.inf]))

    def forward(self, observations, masks):
        outputs = self.header(self.layers(observations) * self.frozen)
        return outputs[:, 1:].masked_fill(~masks, self.causal[1]), outputs[:, 0]


class Remembers(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.heads = nn.GRUCell(810, 8), nn.Linear(8, 209)

    def initial_memory(self, count):
        return torch.zeros(count, 8)

    def forward(self, observations, masks, memory, fresh):
        states = []
        for seen, begins in zip(observations, fresh, strict=True):
            states.append(memory := self.cell(seen, memory * ~begins[:, None]))
        outputs = self.heads(torch.stack(states))
        return outputs[..., 1:], outputs[..., 0], memory


class ColumnOfValues(Small):
    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits, values[:, None]


class OnlyLogits(Small):
    def forward(self, observations, masks):
        return super().forward(observations, masks)[0]


class Detached(Small):
    def forward(self, observations, masks):
        return [each.detach() for each in super().forward(observations, masks)]


class OnlyThreeClans(Small):
    def forward(self, observations, masks):
        self.tokens(observations).reshape(len(masks), 12, 127)
        return super().forward(observations, masks)


class NeedsWidth(Small):
    def __init__(self, width):
        super().__init__(width)


def tiny(seed=0):
    return SlotNetwork(8, 1, seed=seed, env_version=1)


def by_name(text):
    return load_policy(text.removeprefix("runs/a@b:c="))


class Flat(nn.Module):
    """What the networks below add one thing to."""

    def __init__(self):
        super().__init__()
        self.embed, self.hidden = nn.Linear(810, 32), nn.Linear(32, 32)
        self.policy, self.value = nn.Linear(32, 208), nn.Linear(32, 1)
        nn.init.zeros_(self.policy.weight)  # which hides any fault from a first look

    def change(self, features):
        return features.relu()

    def forward(self, observations, masks):
        features = self.change(self.hidden(self.embed(observations / 10).relu()))
        return self.policy(features), self.value(features)[:, 0]


class Buffers(Flat):
    def __init__(self):
        super().__init__()
        self.register_buffer("projection", torch.randn(32, 32), persistent=False)
        self.register_buffer("cache", None, persistent=False)
        self.order, self.kept = nn.Buffer(torch.randperm(32)), nn.Buffer(torch.rand(32) > 0.2)
        self.large = nn.Buffer(torch.randint(2**40, (32,)))
        self.fine = nn.Buffer(1 + 1e-10 * torch.rand(32, dtype=torch.float64))
        self.coarse = nn.Buffer(torch.rand(32).bfloat16())
        self.mask = nn.Buffer(torch.rand(32).masked_fill(torch.rand(32) < 0.2, -torch.inf))

    def change(self, features):
        if self.cache is None:
            self.cache = torch.arange(32.0) / 32
        scale = self.large % 3 + 1e10 * (self.fine - 1) + self.coarse + self.mask.exp() + self.cache
        return (features @ self.projection / 8)[:, self.order] * self.kept * scale.float()


class Compiles(Flat):
    def __init__(self):
        super().__init__()
        self.forward = torch.compile(self.forward, backend="eager")


class WeightNorm(Flat):
    def __init__(self):
        super().__init__()
        with warnings.catch_warnings(action="ignore"):  # that it is deprecated
            nn.utils.weight_norm(self.hidden)
        nn.utils.parametrizations.spectral_norm(self.embed)

    def change(self, features):
        self.last = features  # for a loss of the user's own
        return features.tanh()


class Drops(Small):
    def __init__(self):
        super().__init__()
        self.attend = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.rows, self.norm = nn.Embedding(20, 16), nn.BatchNorm1d(16)
        self.policy = nn.Linear(16, 208)
        self.unused = nn.Linear(16, 16)

    def forward(self, observations, masks):
        slots = self.embed(self.tokens(observations))
        slots = self.attend(slots + self.rows(torch.arange(slots.shape[1])))
        table = self.norm(slots.mean(dim=1))
        return 10 * self.policy(table), self.value(table)[:, 0]


class KeepsATensor(Flat):
    def __init__(self):
        super().__init__()
        self.projection = torch.randn(32, 32)

    def change(self, features):
        return features @ self.projection


class KeepsALambda(Flat):
    def __init__(self):
        super().__init__()
        self.change = lambda features: self.hidden(features)


class AlwaysDrops(Flat):
    def change(self, features):
        return nn.functional.dropout(features, 0.1)


class MixesTheBatch(Flat):
    def change(self, features):
        return features - features.mean(dim=0)


class Coarse(Flat):
    def __init__(self):
        super().__init__()
        self.last = nn.Linear(32, 32, dtype=torch.bfloat16)

    def change(self, features):
        return self.last(features.bfloat16()).float()


class Huge(Flat):
    def __init__(self):
        super().__init__()
        self.table = nn.Buffer(torch.empty(2**26))


class HasExtraState(Flat):
    def get_extra_state(self):
        return {"temperature": 2}


class NeverForgets(Remembers):
    def forward(self, observations, masks, memory, fresh):
        return super().forward(observations, masks, memory, fresh & False)
