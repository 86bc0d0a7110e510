"""What makes a training run what it is. `clans train` has a flag for each setting."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, TypeAlias, cast, get_args

import torch

from clans_env.agents.registry import PolicySpec
from clans_env.envs.opponents import OpponentPool
from clans_env.game.openings import describe_opening, is_last_round, rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import MAX_SEED, DeckSpec, RuleSet, check_series
from clans_env.learn.ranks import MAX_WORKERS, usable_workers
from clans_env.support.checks import as_finite, brief, whole_number
from clans_env.support.files import PathLike
from clans_env.view import check_env_version

Opponents: TypeAlias = PolicySpec | OpponentPool | Sequence[PolicySpec | OpponentPool]
Fields: TypeAlias = PolicySpec | Sequence[PolicySpec]

# The defaults are those of self-play on the full game, unless a later table says otherwise.
_SELF_PLAY = {
    "steps": 8_000_000,
    "depth": 1,
    "games": 512,
    "horizon": 32,
    "minibatches": 8,
    "learning_rate": 0.006,
    "averaging": 0.2,
    "gae_lambda": 0.7,
    "value_weight": 1,
    "placement_entropy": 0.06,
    "guess_entropy": 0.001,
    "early_entropy": 1,
    "exploration": 0.006,
    "information_penalty": 0.1,
    "kl_weight": 0,
    "magnet": 0,
    "guess_magnet": 0,
}
_NO_ENTROPY = {"placement_entropy": 0, "guess_entropy": 0}
ALGORITHMS = {
    "mmd": _SELF_PLAY | {"kl_weight": 0.05, "magnet": 0.1},
    "ppo": _SELF_PLAY,
    "rnad": _SELF_PLAY | _NO_ENTROPY | {"exploration": 0, "magnet": 0.2, "guess_magnet": 0.02},
}
# Neither a fixed opponent nor a short game calls for long runs, or for hiding at a price.
_QUICK = {"depth": 2, "games": 256, "gae_lambda": 0.5, "exploration": 0, "information_penalty": 0}
_AGAINST_OTHERS = _QUICK | {
    "steps": 1_000_000,
    "minibatches": 16,
    "learning_rate": 0.008,
    "averaging": 0.1,
    "value_weight": 0.25,
    "placement_entropy": 0.02,
    "guess_entropy": 0.002,
}
# In a last round, guesses must be mixed as well as placements.
_SHORT = _QUICK | {
    "steps": 3_000_000,
    "horizon": 16,
    "minibatches": 4,
    "learning_rate": 0.008,
    "averaging": 0.25,
    "early_entropy": 2,
}
_MAGNETS = {"magnet": 0.2, "guess_magnet": 0.2}
_IN_A_LAST_ROUND = {
    "mmd": _SHORT | _MAGNETS | {"placement_entropy": 0.05, "guess_entropy": 0.05},
    "ppo": _SHORT | {"placement_entropy": 0.12, "guess_entropy": 0.12},
    "rnad": _SHORT | _MAGNETS,
}
_UNUSED = {"mmd": (), "ppo": ("kl_weight", "magnet", "guess_magnet"), "rnad": ("kl_weight",)}
_MOST = {"checkpoints": 10_000, "evaluation_games": 1_000_000, "workers": MAX_WORKERS}
_LEAST_GAMES = 64  # for each rank that "auto" starts. With fewer, it would mostly wait for the rest
LISTS = {"opponents": str, "players": int, "evaluate_against": str}  # and what each lists
_UNSET: Any = None  # until `__post_init__` finds the default
_FRACTIONS, _FROM_ZERO = ("anneal", "gae_lambda", "averaging"), ("seed", "env_version")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """Advantages are not normalised, so each weight in the loss is a price in units of reward."""

    out: Annotated[PathLike, "the run's folder. The same command resumes it"] = "runs/train"
    algorithm: Annotated[str, "mmd (magnetic mirror descent), ppo or rnad"] = "mmd"
    opponents: Annotated[Opponents, "self or policies, from which other seats are drawn"] = (
        "self",
    )
    players: Annotated[int | Sequence[int], "one batch of games for each count (default: 3)"] = (
        _UNSET
    )
    series: Annotated[int, "games against the same opponents"] = 1
    steps: Annotated[int, "the network's moves, over all seats and counts"] = _UNSET
    seed: Annotated[int, "decides the first weights, the deals and all play"] = 0
    workers: Annotated[int, "local ranks, or auto for one on each core"] = 1
    device: Annotated[str | torch.device, "a torch device, for the rollouts and the update"] = "cpu"
    threads: Annotated[int, "torch's threads in each rank"] = 1
    bfloat16: Annotated[bool, "update the slot network in it (default: if the CPU has it)"] = _UNSET
    env_version: Annotated[int, "0 has no log of this round and the last"] = 1
    deck: Annotated[DeckSpec, "a TOML deck file"] = None
    max_rounds: Annotated[int, "of a game (default: 50)"] = _UNSET
    position: Annotated[Position | None, "where every game begins"] = None
    backpack_reward: Annotated[float, "the reward for a hit, in training only"] = 0.0

    width: Annotated[int, "of the slot or the recurrent network"] = 32
    depth: Annotated[int, "of the slot network"] = _UNSET
    games: Annotated[int, "in each batch, over all ranks"] = _UNSET
    horizon: Annotated[int, "the network's moves in each game between updates"] = _UNSET
    minibatches: Annotated[int, "steps of gradient descent in an epoch"] = _UNSET
    epochs: Annotated[int, "passes over each rollout"] = 1
    learning_rate: Annotated[float, "at the start"] = _UNSET
    anneal: Annotated[float, "the share of the learning rate that is gone by the end"] = 1.0
    muon: Annotated[bool, "train the hidden matrices with Muon instead of Adam"] = True
    averaging: Annotated[float, "the saved weights average about this share of the run"] = _UNSET

    gae_lambda: Annotated[float, "along each seat's own moves"] = _UNSET
    clip: Annotated[float, "PPO's bound on the ratio of probabilities"] = 0.2
    value_weight: Annotated[float, "of the value's squared error"] = _UNSET
    placement_entropy: Annotated[float, "the reward for a nat, times 2 / players"] = _UNSET
    guess_entropy: Annotated[float, "the same for guesses and extras"] = _UNSET
    early_entropy: Annotated[float, "both start this many times higher, and anneal"] = _UNSET
    exploration: Annotated[float, "the first price for leaving a guess untried. It fades"] = _UNSET
    information_penalty: Annotated[float, "for a nat that a guess tells, times 2 / players"] = (
        _UNSET
    )
    kl_weight: Annotated[float, "mmd's price for a nat from the policy that played"] = _UNSET
    magnet: Annotated[float, "mmd's and rnad's, for a nat from the magnet's placements"] = _UNSET
    guess_magnet: Annotated[float, "the same for guesses and extras"] = _UNSET

    checkpoints: Annotated[int, "how many times to evaluate and save"] = 10
    evaluate_against: Annotated[Fields, "the learning curve's opponents"] = ("counter", "champion")
    evaluation_games: Annotated[int, "for each point of the curve"] = 1000

    def __post_init__(self) -> None:
        """Check all that can be checked now: a slip should not surface an hour into a run."""
        if not isinstance(self.algorithm, str) or self.algorithm not in ALGORITHMS:
            raise ValueError(
                f'algorithm must be "mmd", "ppo" or "rnad", not {brief(self.algorithm)}.'
            )
        usual = rules_of(None, self.deck, self.max_rounds, self.position)
        defaults: dict[str, float] = {"players": usual.num_players, "max_rounds": usual.max_rounds}
        defaults |= ALGORITHMS[self.algorithm] | {"bfloat16": has_bfloat16(self.device)}
        if not any(map(is_self, _as_tuple(self.opponents))):
            defaults |= _AGAINST_OTHERS
        if is_last_round(usual):
            defaults |= _IN_A_LAST_ROUND[self.algorithm]
        if usual.position and not usual.position.name:  # a file may be edited during the run
            object.__setattr__(self, "position", describe_opening(usual))
        for field in fields(self):
            name, value, kind = field.name, getattr(self, field.name), get_args(field.type)[0]
            if value is _UNSET:
                value = defaults.get(name)
            if name == "workers" and value == "auto":
                continue
            if kind is int:
                least, most = int(name not in _FROM_ZERO), _MOST.get(name, MAX_SEED)
                value = whole_number(name, value, least, most)
            elif kind is float:
                given, value, most = value, as_finite(value), 1 if name in _FRACTIONS else 10**6
                if value is None or not 0 <= value <= most:
                    raise ValueError(f"{name} must be from 0 to {most}, not {brief(given)}.")
            elif kind is bool and not isinstance(value, bool):
                raise ValueError(f"{name} must be True or False, not {brief(value)}.")
            elif name in LISTS:
                value = _as_tuple(value)
                if not value and name != "evaluate_against":
                    raise ValueError(f"{name} is empty. Name at least one, or leave it out.")
            if name in _UNUSED[self.algorithm] and value:
                raise ValueError(f"{self.algorithm} has no {name}. Leave it out, or choose mmd.")
            object.__setattr__(self, name, value)
        if str(self.workers) == "auto":
            object.__setattr__(self, "workers", self._most_workers())
        check_series(self.series, check_env_version(self.env_version))
        self.rulesets()

    def rulesets(self) -> list[RuleSet]:
        return [rules_of(each, self.deck, self.max_rounds, self.position) for each in self.counts]

    # Each of these settings may be given as one thing, and is kept as a tuple.
    @property
    def counts(self) -> tuple[int, ...]:
        return cast(tuple[int, ...], self.players)

    @property
    def seated(self) -> tuple[PolicySpec | OpponentPool, ...]:
        return cast(tuple[PolicySpec | OpponentPool, ...], self.opponents)

    @property
    def fields(self) -> tuple[PolicySpec, ...]:
        return cast(tuple[PolicySpec, ...], self.evaluate_against)

    def _most_workers(self) -> int:
        """A GPU is shared only if the user asks for ranks."""
        most = self.games // max(_LEAST_GAMES, self.minibatches) if str(self.device) == "cpu" else 1
        return max(min(usable_workers(self.threads), most, MAX_WORKERS), 1)


def has_bfloat16(device: object) -> bool:
    """Torch has no public way to ask, and emulated bfloat16 is slower than float32."""
    return str(device) == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def is_self(spec: object) -> bool:
    return isinstance(spec, str) and spec.lower() == "self"


def _as_tuple(value: object) -> tuple[object, ...]:
    return tuple(value) if isinstance(value, list | tuple | range) else (value,)


def name_of(spec: object) -> str:
    """Name a policy alike in every process, as its address in memory would not."""
    return (
        str(spec) if isinstance(spec, str) or hasattr(spec, "__fspath__") else type(spec).__name__
    )
