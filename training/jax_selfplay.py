"""Self-play by magnetic mirror descent, with the game and the learner compiled together in JAX.

It trains a network for each seed at once, and shards the games over all of JAX's devices. Measure
one with: clans arena training.jax_selfplay:Policy@runs/jax/seed-0.npz --field counter --players 2
"""

import argparse
import math
import os
import sys
import tempfile
import time
from dataclasses import dataclass, fields
from functools import partial
from itertools import permutations
from operator import itemgetter
from pathlib import Path
from typing import Annotated, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import ArrayLike, NDArray

try:
    import flax.linen as nn
    import jax
    import jax.numpy as jnp
    import optax
    from flax.traverse_util import flatten_dict, unflatten_dict
    from flax.typing import VariableDict as Weights
    from jax import Array
    from jax.sharding import Mesh, NamedSharding, PartitionSpec
    from optax.contrib import MuonDimensionNumbers, muon
    from pgx.experimental import auto_reset
except ModuleNotFoundError as error:
    sys.exit(f"This needs the 'jax' extra, and lacks {error.name}. Run: pip install \".[jax]\"")

from clans_env.jax import Clans, State, counter, decode_observation

Pair: TypeAlias = tuple[Array, Array]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Advantages are not normalised, so each weight in the loss is a price in units of reward."""

    out: Annotated[Path, "the folder for each seed's weights"] = Path("runs/jax")
    seeds: Annotated[tuple[int, ...], "one network for each"] = (0,)
    players: Annotated[int, "2 to 5"] = 2
    deck: Annotated[str, "a TOML deck file"] = ""
    steps: Annotated[int, "moves for each seed"] = 2_000_000
    width: Annotated[int, "of the network"] = 32
    depth: Annotated[int, "of the network"] = 2
    games: Annotated[int, "for each seed, over all devices"] = 256
    horizon: Annotated[int, "moves in each game between updates"] = 32
    minibatches: Annotated[int, "steps of gradient descent in an update"] = 16
    learning_rate: Annotated[float, "at the start. It falls to 0"] = 8e-3
    averaging: Annotated[float, "the saved weights average about this share of the run"] = 0.4
    gae_lambda: Annotated[float, "along each seat's own moves"] = 0.5
    clip: Annotated[float, "PPO's bound on the ratio of probabilities"] = 0.2
    value_weight: Annotated[float, "of the value's squared error"] = 0.25
    placement_entropy: Annotated[float, "the reward for a nat, times 2 / players"] = 0.02
    guess_entropy: Annotated[float, "the same for guesses and extras"] = 0.002
    kl_weight: Annotated[float, "the price of a nat from the policy that played"] = 0.05
    magnet: Annotated[float, "the price of a nat from the average's placements"] = 0.1
    checkpoints: Annotated[int, "how many times to evaluate and save"] = 10
    evaluation_games: Annotated[int, "against counter, at each checkpoint"] = 1000

    def __post_init__(self) -> None:
        for field in fields(self):
            value, kind = getattr(self, field.name), get_args(field.type)[0]
            low, high = (0, 1) if kind is float else (1, 2**48)
            if kind in (int, float) and not low <= value <= high:
                raise ValueError(f"{flag(field.name)} must be from {low} to {high}, not {value}.")
        if not 2 <= self.players <= 5:
            raise ValueError(f"--players must be from 2 to 5, not {self.players}.")
        if len({seed for seed in self.seeds if 0 <= seed < 2**32}) < max(len(self.seeds), 1):
            raise ValueError(f"--seeds must differ, and be from 0 to {2**32 - 1}.")
        if self.horizon % self.minibatches or self.horizon <= self.players:
            raise ValueError("--horizon must exceed --players, and be a multiple of --minibatches.")
        if self.games % jax.device_count():
            raise ValueError(f"--games must be a multiple of the {jax.device_count()} devices.")


# 1. The network. One small MLP serves every slot, which is one clan's place at one row.

ROWS, VALUES, SET = 4, 5, 3
ACTIONS, FIRST_PLACEMENT, GUESSES, OBSERVATION = 208, 4, 80, 810
# (20, 120): the row and the value of each card that a placement lays.
PLACEMENTS = np.eye(VALUES)[list(permutations(range(VALUES), ROWS))].reshape(-1, ROWS * VALUES).T


def slot_features(observation: Array, players: int) -> Array:
    """Return (clans, rows, features), which name no treasure. The first five are beliefs."""
    seen, clans = decode_observation(observation.astype(jnp.float32)), max(players, 3)
    status, value = seen.slots[:clans, :, :3], seen.slots[:clans, :, 3:]
    down, up = status[..., :1], status[..., 1:2]
    unshown = 1 - (value * (1 - down)).sum(axis=1, keepdims=True)
    by_counting = unshown / unshown.sum(axis=2, keepdims=True)
    belief = jnp.where(value.any(axis=2, keepdims=True), value * (down + up), by_counting * down)
    rivals = belief.sum(axis=0) - belief
    guessed = seen.pickers[:clans] == 1 + np.arange(clans)[:, None, None]  # by whom, then which
    named = jax.nn.one_hot(seen.named[:clans].astype(int) - 1, VALUES)
    names = (guessed[..., None] * named).sum(axis=1)  # by each clan, at each row

    held, offsets = seen.collections[:clans, None], np.arange(clans)[:, None]
    is_player = offsets < players
    with_row = (held + seen.rows) * (seen.rows > 0) * is_player[..., None]  # were it to take it
    with_extra = (seen.extra * (held + seen.rows + 1)).sum(axis=2) * is_player
    needed = (9 if players == 2 else 8) - seen.backpacks[:clans, None]
    numbers = [
        *(offsets == 0, offsets == 1, is_player, seen.first_player[:clans, None]),  # who it is
        *(needed / 8, needed <= 1, needed <= 2, (held == SET - 1).sum(axis=2) / 2),  # how far on
        *((with_row >= SET).any(axis=2), (with_row == SET - 1).sum(axis=2)),  # a set, or pairs
        *(with_extra >= SET, with_extra == SET - 1, seen.rows.sum(axis=1) / 3),
        *(down.sum(axis=1) / ROWS, down.sum() / 12),  # the cards left to guess
    ]
    parts = [belief, belief[:1], rivals, unshown, names, status, seen.phase[:3]]
    parts += [jnp.asarray(each)[..., None] for each in numbers]
    return jnp.dstack([jnp.broadcast_to(each, (clans, ROWS, each.shape[-1])) for each in parts])


batch_features = jax.vmap(slot_features, (0, None))


class Network(nn.Module):
    width: int
    depth: int

    @nn.compact
    def __call__(self, features: Array, mask: Array) -> Pair:
        """Map one turn's features and mask to (208,) log-probabilities and a value."""
        layer, head = partial(nn.Dense, self.width), partial(nn.Dense, kernel_init=nn.zeros)
        slots = nn.relu(layer(name="embed")(features))
        for _ in range(self.depth):  # each slot hears from its row, its clan and the table
            rows, clans = slots.mean(axis=0), slots.mean(axis=1, keepdims=True)
            table = nn.relu(layer()(rows.mean(axis=0)))
            slots = nn.relu(layer()(slots) + (layer()(rows) + layer()(table)) + layer()(clans))

        # A slot scores each value, in part by what a hit is worth, and its row as a whole.
        scores = head(2 * VALUES + 1)(slots)
        values = scores[..., :VALUES] + 4 * scores[..., VALUES:-1] * features[..., :VALUES]
        for_rows, guesses = scores[0, :, -1], values[1:].ravel()
        guesses = jnp.pad(guesses, (0, GUESSES - len(guesses)))
        logits = jnp.concatenate([for_rows, values[0].ravel() @ PLACEMENTS, guesses, for_rows])
        standing = nn.relu(layer()(slots.mean(axis=1))).mean(axis=0)
        return nn.log_softmax(jnp.where(mask, logits, -1e4)), head(1)(standing)[0]

    def first_weights(self, key: Array) -> Weights:
        return self.init(key, slot_features(jnp.zeros(OBSERVATION), 2), jnp.ones(ACTIONS, bool))

    def judge(self, weights: Weights, features: Array, masks: Array) -> Pair:
        """Return (B, 208) log-probabilities and (B,) values."""
        log_probs, values = jax.vmap(partial(self.apply, weights))(features, masks)
        return log_probs, jnp.asarray(values)


# 2. Self-play and learning, for one seed. A rollout's arrays go by time, then game.


Learning: TypeAlias = tuple[Weights, optax.OptState]
Playing: TypeAlias = tuple[State, Array, Array]  # the games, their rewards so far, and a key


class Run(NamedTuple):
    key: Array
    weights: Weights
    average: Weights
    optimizer: optax.OptState
    games: State


class Moves(NamedTuple):
    features: Array
    masks: Array
    actions: Array
    log_probs: Array
    magnet: Array  # the log-probabilities of the average weights
    values: Array
    seats: Array
    rewards: Array  # every seat's
    over: Array


class Learner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.env = Clans(settings.players, deck=settings.deck or None)
        self.network = Network(settings.width, settings.depth)
        self.updates = math.ceil(settings.steps / (settings.games * settings.horizon))
        rate = optax.linear_schedule(settings.learning_rate, 0, self.updates * settings.minibatches)

        def hidden(weight: Array) -> MuonDimensionNumbers | None:
            """These matrices learn by Muon, and the rest by Adam."""
            return MuonDimensionNumbers() if weight.shape[1:] == (settings.width,) else None

        which = partial(jax.tree.map, hidden)
        descent = muon(rate, beta=0.9, consistent_rms=0.2, muon_weight_dimension_numbers=which)
        self.optimizer = optax.chain(optax.clip_by_global_norm(1.0), descent)

    def start(self, seed: Array) -> Run:
        key, for_weights, for_games = jax.random.split(jax.random.key(seed), 3)
        weights = self.network.first_weights(for_weights)
        games = jax.vmap(self.env.init)(jax.random.split(for_games, self.settings.games))
        return Run(key, weights, weights, self.optimizer.init(weights), games)

    def update(self, run: Run, number: Array) -> Run:
        """Play every game on, and take a step of gradient descent for each minibatch."""
        settings = self.settings
        key, for_play, for_order = jax.random.split(run.key, 3)
        keys = jax.random.split(for_play, settings.horizon)
        games, moves = jax.lax.scan(partial(self.move, run), run.games, keys)
        rollout = moves, *self.advantages(moves)

        def descend(carried: Learning, times: Array) -> tuple[Learning, None]:
            weights, optimizer = carried
            gradient = jax.grad(self.loss)(weights, *jax.tree.map(lambda x: x[times], rollout))
            changes, optimizer = self.optimizer.update(gradient, optimizer, weights)
            return (optax.apply_updates(weights, changes), optimizer), None

        # A minibatch has a few moves of every game, so no move leaves its device.
        order = jax.random.permutation(for_order, settings.horizon)
        minibatches = order.reshape(settings.minibatches, -1)
        (weights, optimizer), _ = jax.lax.scan(descend, (run.weights, run.optimizer), minibatches)
        share = 1 / jnp.maximum(1, settings.averaging * number)
        average = optax.incremental_update(weights, run.average, share)
        return Run(key, weights, average, optimizer, games)

    def move(self, run: Run, games: State, key: Array) -> tuple[State, Moves]:
        for_actions, for_chance = jax.random.split(key)
        turns = batch_features(games.observation, self.env.num_players), games.legal_action_mask
        log_probs, values = self.network.judge(run.weights, *turns)
        magnet, _ = self.network.judge(run.average, *turns)
        actions = jax.random.categorical(for_actions, log_probs)
        step = jax.vmap(auto_reset(self.env.step, self.env.init))
        after = step(games, actions, jax.random.split(for_chance, len(actions)))
        results = games.current_player, after.rewards, after.terminated | after.truncated
        return after, Moves(*turns, actions, log_probs, magnet, values, *results)

    def advantages(self, moves: Moves) -> Pair:
        """Run GAE along each seat's own moves. Also say which have a sequel to judge them by."""

        def earlier(targets: Array, now: Moves) -> tuple[Array, Pair]:
            """The targets go by game and seat, and are NaN until they are known."""
            targets = jnp.where(now.over[:, None], now.rewards, targets)
            moved = now.seats[:, None] == np.arange(self.env.num_players)
            target = jnp.where(moved, targets, 0).sum(axis=1)
            advantages = jnp.nan_to_num(target - now.values)
            returns = now.values + self.settings.gae_lambda * advantages
            return jnp.where(moved, returns[:, None], targets), (advantages, ~jnp.isnan(target))

        unknown = jnp.full_like(moves.rewards[0], jnp.nan)
        return jax.lax.scan(earlier, unknown, moves, reverse=True)[1]

    def loss(self, weights: Weights, moves: Moves, advantages: Array, judged: Array) -> Array:
        """Return PPO's loss, plus divergences from uniform, the last policy and the average."""
        settings, judge = self.settings, jax.vmap(partial(self.network.judge, weights))
        log_probs, values = judge(moves.features, moves.masks)
        probs, log_ratios = jnp.exp(log_probs), log_probs - moves.log_probs
        ratios = jnp.exp((log_ratios * jax.nn.one_hot(moves.actions, ACTIONS)).sum(axis=-1))
        clipped = ratios.clip(1 - settings.clip, 1 + settings.clip)
        placing = moves.masks[..., FIRST_PLACEMENT]
        prices = jnp.where(placing, settings.placement_entropy, settings.guess_entropy)
        losses = (
            -jnp.minimum(ratios * advantages, clipped * advantages)
            + settings.value_weight * (values - moves.values - advantages) ** 2
            + prices * 2 / settings.players * (probs * log_probs).sum(axis=-1)
            + settings.kl_weight * (probs * log_ratios).sum(axis=-1)
            + settings.magnet * placing * (probs * (log_probs - moves.magnet)).sum(axis=-1)
        )
        return jnp.mean(losses * judged)

    def win_share(self, weights: Weights) -> Array:
        """Seat the network at 0 and `counter` in the others. Chance picks the first player."""
        env, count = self.env, self.settings.evaluation_games

        def move(carried: Playing) -> Playing:
            games, rewards, key = carried
            key, for_network, for_counter, for_chance = jax.random.split(key, 4)
            seen, masks = games.observation, games.legal_action_mask
            log_probs, _ = self.network.judge(weights, batch_features(seen, env.num_players), masks)
            ours = jax.random.categorical(for_network, log_probs)
            actions = jnp.where(games.current_player == 0, ours, counter(for_counter, seen, masks))
            games = jax.vmap(env.step)(games, actions, jax.random.split(for_chance, count))
            return games, rewards + games.rewards[:, 0], key

        def playing(carried: Playing) -> Array:
            return ~(carried[0].terminated | carried[0].truncated).all()

        keys = jax.random.split(jax.random.key(2**31 - 1), count + 1)
        start = jax.vmap(env.init)(keys[1:]), jnp.zeros(count), keys[0]
        rewards: Array = jax.lax.while_loop(playing, move, start)[1]
        return (rewards.mean() * (env.num_players - 1) + 1) / env.num_players


# 3. Every seed at once, on every device.


def main(settings: Settings) -> None:
    learner = Learner(settings)
    paths = [settings.out.expanduser() / f"seed-{seed}.npz" for seed in settings.seeds]
    for path in filter(Path.exists, paths):
        raise ValueError(f"{path} exists, and a run is not resumed. Choose another --out.")
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=paths[0].parent).close()  # fail now if it cannot be written

    # Arrays go by seed first. Each device holds some of the games, and all of the weights.
    mesh = Mesh(jax.devices(), "games")
    copied = NamedSharding(mesh, PartitionSpec())
    split = NamedSharding(mesh, PartitionSpec(None, "games"))
    shardings = Run._make([copied, copied, copied, copied, split])
    start = jax.jit(jax.vmap(learner.start), out_shardings=shardings)
    update = jax.jit(jax.vmap(learner.update, (0, None)), out_shardings=shardings)
    win_shares = jax.jit(jax.vmap(learner.win_share))

    print(f"Seeds: {len(paths)}. Devices: {mesh.size} ({jax.default_backend()}). Compiling...")
    began, runs = time.perf_counter(), start(np.array(settings.seeds, np.uint32))
    for number in range(1, learner.updates + 1):
        runs = jax.block_until_ready(update(runs, number))
        if number * settings.checkpoints % learner.updates < settings.checkpoints:
            averages = jax.device_get(runs.average)
            for place, path in enumerate(paths):
                save(path, jax.tree.map(itemgetter(place), averages))
            shares = " ".join(f"{share:.3f}" for share in win_shares(runs.average).tolist())
            moves, seconds = number * settings.games * settings.horizon, time.perf_counter() - began
            print(f"{moves:>13,} moves, {seconds:4.0f} s. Against counter: {shares}", flush=True)
    print(f"Each is a policy, such as training.jax_selfplay:Policy@{paths[0]}")


# 4. The weights, as a file and as a policy.

FORMAT = "clans-jax-selfplay 1"
CHUNK = 64  # turns. JAX would compile again for each new size of batch


def save(path: Path, weights: Weights) -> None:
    arrays = flatten_dict(weights, sep="/")
    if not all(np.isfinite(each).all() for each in arrays.values()):
        raise ValueError("Training has diverged. Start again with a lower --learning-rate.")
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            np.savez(file, format=FORMAT, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)  # so the file is always whole
    finally:
        draft.unlink(missing_ok=True)


class Policy:
    """Saved weights, for the arena and the other environments."""

    env_version = 1

    def __init__(self, path: str) -> None:
        with Path(path).expanduser().open("rb") as raw, NpzFile(raw, allow_pickle=False) as file:
            if "format" not in file or str(file["format"]) != FORMAT:
                raise ValueError(f"{path} is not a file that training.jax_selfplay wrote")
            self.weights = unflatten_dict({x: file[x] for x in file if x != "format"}, sep="/")
        layers = self.weights["params"]  # five to a block, and four more
        network = Network(len(layers["embed"]["bias"]), (len(layers) - 4) // 5)

        def log_probs(weights: Weights, observations: Array, masks: Array, players: int) -> Array:
            return network.judge(weights, batch_features(observations, players), masks)[0]

        self._log_probs = jax.jit(log_probs, static_argnums=3)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float64]:
        seen, masks = np.asarray(observations, np.int8), np.asarray(masks, bool)
        counts = decode_observation(seen).num_players.argmax(axis=1) + 2
        probs = np.zeros(masks.shape)
        for players in np.unique(counts).tolist():
            turns = np.flatnonzero(counts == players)
            for chunk in np.resize(turns, (math.ceil(len(turns) / CHUNK), CHUNK)):
                log_probs = self._log_probs(self.weights, seen[chunk], masks[chunk], players)
                probs[chunk] = np.exp(log_probs)
        return np.where(masks, probs, 0)

    def act(
        self, observations: ArrayLike, masks: ArrayLike, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        probs = self.probabilities(observations, masks)
        return np.asarray((probs / rng.exponential(size=probs.shape)).argmax(1))  # an exact draw


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for field in fields(Settings):
        kind, meaning = get_args(field.type)
        many, meaning = field.name == "seeds", f"{meaning} (default: %(default)s)"
        kind, count = (int, "+") if many else (kind, None)
        parser.add_argument(
            flag(field.name), type=kind, nargs=count, default=field.default, help=meaning
        )
    try:
        main(Settings(**vars(parser.parse_args())))
    except (ValueError, OSError, jax.errors.JaxRuntimeError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
