"""The benchmark's counting and reporting. No test here depends on how fast anything is."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from clans_env import clans_v0, load_policy
from clans_env.agents.networks.features import slot_features
from clans_env.arena.suites import SUITES
from clans_env.bench import costs, exact, learning, networks, ours, peers, pure, race, rows
from clans_env.bench.display import short
from clans_env.bench.race import Figure, Plan
from clans_env.bench.rows import Contender
from clans_env.cli import main

DATA = Path(__file__).parents[1] / "data"
PLAN = Plan(players=4, deck=None, seed=0, rounds=3, seconds=0, most_games=10, long_run=10)


def test_contenders_alternate_and_the_ratio_is_a_median_of_ratios(monkeypatch):
    now, order = 0.0, []

    def contender(name, *costs):
        left = iter(costs)

        def play():
            nonlocal now
            now += next(left)
            order.append(name)
            return 8

        return Contender(name, lambda plan: play)

    monkeypatch.setattr(race, "perf_counter", lambda: now)
    pair = contender("a", 64, 1, 2, 4), contender("b", 64, 8, 4, 32)
    monkeypatch.setitem(rows.RACES, "fake", pair)
    [row] = rows.compare("fake", PLAN)
    assert "".join(order) == "abbaabba"
    assert (row.speed, row.against_speed) == (Figure(4, 2, 8), Figure(1, 0.25, 2))
    assert row.ratio == Figure(8, 2, 8)


def test_only_real_moves_are_counted():
    env = clans_v0.env(num_players=4)
    assert ours.agent_loop(env, 0)() == len(env.game.actions)
    assert env.game.is_over
    for mode in ("vector_entry_point", "sync"):
        play = ours.vector(PLAN, 1, mode)
        assert {play() for _ in range(150)} == {0, 1}


@pytest.mark.parametrize(
    ("needs", "start"), [("rlcard", peers.pettingzoo_leduc), ("pyspiel", peers.openspiel_leduc)]
)
def test_a_peer_plays_whole_hands(needs, start):
    pytest.importorskip(needs)
    play = start(PLAN)
    lengths = {play() for _ in range(50)}
    assert len(lengths) > 2 and lengths <= set(range(1, 9))


def test_the_jax_loop_counts_the_moves_that_it_plays(monkeypatch):
    jax, pgx = pytest.importorskip("jax"), pytest.importorskip("pgx")
    kept = []
    monkeypatch.setattr(jax, "block_until_ready", lambda carried: kept.append(carried) or carried)
    monkeypatch.setattr(pure, "_STEPS_A_CALL", 4)  # too few to end a game
    assert pure.pgx(PLAN, 3, "tic_tac_toe")() == kept[0][0]._step_count.sum() == 12
    monkeypatch.setattr(pure, "_clans", lambda *_: pgx.make("tic_tac_toe"))  # it compiles sooner
    assert pure.compiled(PLAN, 64).peak_bytes > 2 * 64 * kept[0][0].observation[0].nbytes


def test_the_share_of_training_is_measured(monkeypatch):
    pytest.importorskip("sb3_contrib")
    for name in ("PPO_GAMES", "ROLLOUT", "MINIBATCH"):
        monkeypatch.setattr(costs, name, 4)
    share = costs.train(PLAN).share
    assert 0 < share.low <= share.high < 1


def test_missing_peers_are_skipped_with_the_install_command(tmp_path, monkeypatch, capsys):
    for module in ("rlcard", "pyspiel", "jax", "psutil"):
        monkeypatch.setitem(sys.modules, module, None)
    report = tmp_path / "new" / "bench.json"
    rows = ["aec", "batch", "batch_v1", "threads", "tactician", "scale", "memory"]
    assert main(["bench", *rows, "--quick", "--players", "2", "--json", str(report)]) == 0
    assert capsys.readouterr().out.count('pip install ".[bench]"') == 4
    found = json.loads(report.read_text())
    assert [bool(row["ratio"]) for row in found["comparisons"]] == [0, 0, 0, 1, 1, 1, 1, 1, 1]
    assert [size["games"] for size in found["scale"]] == [1, 10, 100, 1000, 10000]
    assert 1000 < found["scale_v1"]["peak_bytes"] / found["scale_v1"]["games"] < 2000
    stored = json.loads((DATA / "bench_v5.json").read_text())
    assert (found["version"], found.keys()) == (stored["version"], stored.keys())
    assert list(found["comparisons"][0]) == [
        "path",
        "speed",
        "against",
        "against_peer",
        "against_speed",
        "ratio",
        "skipped",
    ]
    assert list(found["scale"][0]) == ["games", "speed", "peak_bytes"]


@pytest.mark.parametrize(
    ("needs", "start"), [("torch", networks.torch_runner), ("onnx", networks.onnx_runner)]
)
def test_a_peer_runs_the_same_network(needs, start):
    pytest.importorskip("torch")
    pytest.importorskip(needs)
    seen, masks = networks.champion_turns(PLAN)
    probs = start(slot_features(seen), masks)(slot_features(seen), masks)
    np.testing.assert_allclose(probs, load_policy("champion").probabilities(seen, masks), atol=1e-4)


def test_the_multiply_adds_are_those_that_torch_counts():
    counter = pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(display=False)
    seen, masks = (array[:1] for array in networks.champion_turns(PLAN))
    with counter:
        networks.torch_runner()(slot_features(seen), masks)
    # Torch also pools, and spreads scores over the actions, by matrix products.
    assert 0.8 < networks.multiply_adds(4) / (counter.get_total_flops() / 2) < 1


def test_the_stopwatch_leaves_out_its_looks_and_stops_at_the_target(monkeypatch):
    now, shares = 0, iter([0.5, 0.62, 0.64])

    def look(*_, **__):
        nonlocal now
        now += 100
        return SimpleNamespace(win_share=next(shares))

    monkeypatch.setattr(learning, "process_time", lambda: now)
    monkeypatch.setattr(learning, "evaluate", look)
    watch, step = learning.Stopwatch(0), 0
    while watch.goes_on(step / (2 * learning.LOOKS), lambda: None):
        now, step = now + 1, step + 1
    assert (watch.seconds, watch.reached) == (6, True)


def test_training_is_timed_beside_the_real_quickstart(monkeypatch, capsys, tmp_path):
    pytest.importorskip("sb3_contrib")
    pytest.importorskip("threadpoolctl")
    from training import quickstart

    toy = {"QUICKSTART_STEPS": 1, "TRAINER_STEPS": 1, "GAMES": 3, "SEEDS": 1, "TARGET": 2}
    for name, value in toy.items():
        monkeypatch.setattr(learning, name, value)
    made = []
    monkeypatch.setattr(quickstart.MaskablePPO, "learn", lambda model, *_, **__: made.append(model))
    assert main(["bench", "learning"]) == 0
    assert capsys.readouterr().out.count("reached by 0 of 1 seeds") == 2
    quickstart.main(tmp_path / "a.npz", evaluation_games=3)
    recipes = [
        {name: x for name, x in vars(model).items() if type(x) in (int, float)}
        | {"rate": model.lr_schedule(0.5), "weights": model.policy.network.to_policy().digest}
        for model in made
    ]
    assert recipes[0] == recipes[1]


def test_one_rank_races_two(monkeypatch, quick_processes):
    pytest.importorskip("torch")
    pytest.importorskip("threadpoolctl")
    monkeypatch.setattr(learning, "SPEED", {"games": 4, "horizon": 16, "minibatches": 2})
    speed = learning.trainer_speed(replace(PLAN, rounds=1))
    assert min(speed.moves.low, speed.two_ranks.low, speed.of_matrix_product.low) > 0


def test_the_updates_multiply_adds_are_those_that_torch_counts():
    counter = pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(display=False)
    network = pytest.importorskip("clans_env.learn").SlotNetwork(env_version=0)
    seen, masks = (array[:1] for array in networks.champion_turns(PLAN))
    with counter:
        sum(each.sum() for each in network(seen, masks)).backward()
    assert 0.8 < learning.update_multiply_adds(4) / (counter.get_total_flops() / 2) < 1


def test_the_suite_is_timed_when_it_is_named(monkeypatch, capsys):
    monkeypatch.setitem(SUITES, "v0", replace(SUITES["v0"], games={"counter": 5}))
    assert main(["bench", "suite"]) == 0
    assert "The champion's suite v0" in capsys.readouterr().out


def test_the_exact_measure_is_timed_beside_its_answers(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(exact, "GAME", "tell-v0")
    assert main(["bench", "exact", "--json", str(tmp_path / "bench.json")]) == 0
    assert "over its answers' in 362 states" in capsys.readouterr().out
    found, stored = (
        json.loads(path.read_text())["exact"]
        for path in (tmp_path / "bench.json", DATA / "bench_v5.json")
    )
    assert found.keys() == stored.keys() and found["peak_bytes"] > 0


def test_the_chart_names_its_contenders(tmp_path):
    pytest.importorskip("matplotlib")
    chart = tmp_path / "chart.svg"
    assert main(["bench", "threads", "--quick", "--chart", str(chart)]) == 0
    assert all(each.name in chart.read_text() for each in rows.RACES["threads"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bacth"], "no row 'bacth'"),
        (["--players", "6"], "--players"),
        (["--seed", "-1"], "--seed"),
        (["--deck", "absent.json"], "absent.json"),
        (["--chart", "chart.txt"], ".png"),
        (["scale", "--chart", "chart.png"], "--chart draws"),
        (["--json", "."], "not a regular file"),
        (["--json", "same.png", "--chart", "same.png"], "named twice"),
    ],
)
def test_bad_arguments_are_refused_before_measuring(
    tmp_path, monkeypatch, capsys, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    assert main(["bench", *arguments]) == 1
    error = capsys.readouterr().err
    assert cause in error and "Measuring" not in error
    assert not list(tmp_path.iterdir())


def test_numbers_are_short():
    numbers = [0.3456, 34.56, 999.6, 12_345, 999_999, 36_540_000]
    assert list(map(short, numbers)) == ["0.346", "34.6", "1 k", "12.3 k", "1 M", "36.5 M"]
