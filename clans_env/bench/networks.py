"""The champion's moves, from its compiled pass and from other ways to run it, and the reader's."""

import io
import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np

from clans_env.agents import registry
from clans_env.agents.networks.features import slot_features
from clans_env.agents.networks.layers import layer_shapes
from clans_env.agents.policy import check_turns, sample_actions
from clans_env.batch import BatchEnv
from clans_env.bench.race import Plan, Play, race
from clans_env.spec.arrays import ByteRows, Bytes, FloatRows
from clans_env.spec.game import ROWS, VIRTUAL_CLAN
from clans_env.support.checks import import_extra

TURNS = 1024
_GAMES = 8
_DUEL_MOVES = 45  # three whole rounds at two players
_CHUNKS = (64, 128, 256, 1024)  # a peer gets whichever suits its caches best
_SIDE = 512  # of the matrices that show the processor's limit

# From int8 features by slot and turn, and masks, to probabilities.
Runner: TypeAlias = Callable[[Bytes, ByteRows], FloatRows]


def champion_turns(plan: Plan) -> tuple[ByteRows, ByteRows]:
    """Return turns of its own games, from every phase, shuffled."""
    champion, rng = registry.champion(), np.random.default_rng(plan.seed)
    batch = BatchEnv(
        _GAMES, plan.players, plan.seed, deck=plan.deck, env_version=champion.env_version
    )
    steps = [batch.reset()]
    while len(steps) < TURNS // _GAMES:
        steps.append(batch.step(champion.act(*steps[-1][:2], rng)))
    order = rng.permutation(TURNS)
    obs = np.concatenate([step.observation for step in steps])
    return obs[order], np.concatenate([step.action_mask for step in steps])[order]


def compiled(plan: Plan, turns: int = TURNS) -> Play:
    champion, rng = registry.champion(), np.random.default_rng(plan.seed)
    batches = cycle(_in_chunks(plan, turns))
    return lambda: len(champion.act(*next(batches), rng))


def reader(plan: Plan) -> Play:
    """Step on turns of its own games, each with the memory that its seat had then."""
    policy = registry.reader()
    batch = BatchEnv(_GAMES, plan.players, plan.seed, deck=plan.deck)
    memory = policy.initial_memory(_GAMES * plan.players).reshape(_GAMES, plan.players, -1)
    step, rng = batch.reset(), np.random.default_rng(plan.seed)
    turns: list[tuple[ByteRows, ByteRows, FloatRows]] = []
    while len(turns) < TURNS // _GAMES:
        seats = np.arange(_GAMES), step.player
        turns.append((step.observation, step.action_mask, memory[seats]))
        actions, memory[seats] = policy.step(*turns[-1], rng)
        step = batch.step(actions)
        memory[step.terminated | step.truncated] = policy.initial_memory(1)
    obs, masks, memory = map(np.concatenate, zip(*turns, strict=True))
    return lambda: len(policy.step(obs, masks, memory, rng)[0])


def duelist(plan: Plan) -> Play:
    """Each turn is from a game of its own, since those of one round would share their passes."""
    policy, rng = registry.duelist(), np.random.default_rng(plan.seed)
    batch = BatchEnv(TURNS, 2, plan.seed, deck=plan.deck)
    step, moments = batch.reset(), np.arange(TURNS) % _DUEL_MOVES
    obs, masks = step.observation.copy(), step.action_mask.copy()
    for moment in range(1, _DUEL_MOVES):
        step, due = batch.step(policy.act(*step[:2], rng)), moments == moment
        obs[due], masks[due] = step.observation[due], step.action_mask[due]
    return lambda: len(policy.act(obs, masks, rng))


def multiply_adds_by_layer(players: int) -> dict[str, int]:
    """Count those that the champion's layers take for a move, with no zero or slot skipped."""
    clans, network = max(players, VIRTUAL_CLAN + 1), registry.champion()._weights.network
    uses = dict.fromkeys(("embed", "slot", "scores", "worth"), clans * ROWS)
    uses |= {"row": ROWS, "clan": clans, "standing": clans}
    return {
        layer: uses.get(layer.rstrip("0123456789"), 1) * outputs * inputs
        for layer, (outputs, inputs) in layer_shapes(network["width"], network["depth"], 0).items()
    }


def multiply_adds(players: int) -> int:
    """Count those of `act`, which needs no value."""
    by_layer = multiply_adds_by_layer(players)
    return sum(by_layer[each] for each in by_layer.keys() - {"standing", "outlook", "value"})


def matrix_product(plan: Plan, each_move: int | None = None) -> Play:
    """Play nothing, and count each move's worth of multiply-adds in a large product."""
    pools = import_extra("threadpoolctl", "bench").ThreadpoolController()
    rows = round(TURNS * (each_move or multiply_adds(plan.players)) / _SIDE**2)
    left, right = np.ones((rows, _SIDE), np.float32), np.ones((_SIDE, _SIDE), np.float32)
    product = np.empty_like(left)

    def play() -> int:
        with pools.limit(limits=1, user_api="blas"):
            np.matmul(left, right, out=product)
        return TURNS

    return play


def in_torch(plan: Plan) -> Play:
    return _at_its_best(plan, torch_runner)


def in_onnx_runtime(plan: Plan) -> Play:
    return _at_its_best(plan, onnx_runner)


def torch_runner(*_: Bytes) -> Runner:
    torch, module = import_extra("torch", "train"), _torch_actor()

    def run(features: Bytes, masks: ByteRows) -> FloatRows:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                return np.asarray(module(torch.from_numpy(features), torch.from_numpy(masks)))
        finally:
            torch.set_num_threads(threads)

    return run


def onnx_runner(features: Bytes, masks: ByteRows) -> Runner:
    """Export the network for inputs of just these shapes, which lets it be optimised fully."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = import_extra("onnxruntime", "bench")
    runtime.disable_telemetry_events()
    import_extra("onnx", "bench")
    torch, graph = import_extra("torch", "train"), io.BytesIO()
    example, names = (torch.from_numpy(features), torch.from_numpy(masks)), ["features", "masks"]
    with warnings.catch_warnings(action="ignore"):  # of tracing, and of a newer, slower exporter
        torch.onnx.export(_torch_actor(), example, graph, input_names=names, dynamo=False)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = runtime.InferenceSession(graph.getvalue(), options, ["CPUExecutionProvider"])
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


def _torch_actor() -> Any:
    """Return the champion as a module that leaves out its value, as `act` does."""
    network = import_extra("clans_env.learn", "train").SlotNetwork.from_policy("champion")

    def forward(features: Any, masks: Any) -> Any:
        return (network._score(features)[0] + (masks - 1) * 1e4).softmax(dim=1)

    network.forward = forward
    return network.requires_grad_(False)


def _at_its_best(plan: Plan, start: Callable[[Bytes, ByteRows], Runner]) -> Play:
    rng = np.random.default_rng(plan.seed)

    def play(run: Runner, chunks: list[tuple[ByteRows, ByteRows]]) -> int:
        for chunk in chunks:
            obs, masks = check_turns(*chunk, 0)
            sample_actions(run(slot_features(obs), masks), rng.random((len(obs), 1), np.float32))
        return TURNS

    plays: list[Play] = []
    for size in _CHUNKS:
        chunks = _in_chunks(plan, size)
        plays.append(partial(play, start(slot_features(chunks[0][0]), chunks[0][1]), chunks))
    rates = race(plays, replace(plan, seconds=0))
    return plays[int(np.max(rates, axis=1).argmax())]


def _in_chunks(plan: Plan, size: int) -> list[tuple[ByteRows, ByteRows]]:
    obs, masks = champion_turns(plan)
    return [(obs[at : at + size], masks[at : at + size]) for at in range(0, TURNS, size)]
