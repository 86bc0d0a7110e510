"""The baselines: every method at a toy size, and the published page against its raw results."""

import itertools
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pyspiel")
pytest.importorskip("scipy")
pytest.importorskip("tree")

from open_spiel.python.algorithms import get_all_states
from PIL import Image

from clans_env import OpponentPool, endgames
from clans_env.arena import Baseline, evaluate
from clans_env.arena.stats.baselines import PUBLISHED
from clans_env.learn import TrainingSettings
from tests.training.kuhn import KUHN, by_openspiel
from training import psro
from training.baselines import __main__ as command
from training.baselines import measure, methods, openspiel, page
from training.baselines.compact import CompactGame
from training.baselines.methods import METHODS, Method, Study, Task

DOCS = Path(__file__).parents[2] / "docs"
SMALLEST = endgames.ROUNDS[0]


def published():
    return {name: Baseline.read(PUBLISHED / f"{name}.jsonl") for name in METHODS}


@pytest.mark.draws
def test_the_page_shows_what_the_command_makes_of_the_raw_results(tmp_path, monkeypatch, capsys):
    assert {path.stem for path in PUBLISHED.iterdir()} == set(METHODS)
    out, text = (
        shutil.copytree(PUBLISHED, tmp_path / "copy"),
        (DOCS / "baselines.md").read_text("utf-8"),
    )
    monkeypatch.setattr(measure, "_run", lambda *run: pytest.fail(f"{run} is missing"))
    command.main(out)
    tables = (out / "tables.md").read_text("utf-8").strip().split("\n\n")
    assert len(tables) == 8  # each with its caption
    for block in [*tables, capsys.readouterr().out.split("\n\n")[0]]:
        assert f"\n\n{block}\n\n" in text
    for path in out / "curves.png", DOCS / "images" / "baselines.png":
        with Image.open(path) as picture:
            assert picture.info["Source"] == page.digest(list(published().values()))


def test_methods_of_one_table_get_the_same_budget_and_search():
    budgets = {}
    for name, results in published().items():
        if name == "small-cfr-plus":  # a reference, whose budget is in iterations
            continue
        assert len(results.search) == (4 if name.startswith("small") else 2)
        assert all(budgets.setdefault(game, x) == x for game, x in results.moves.items())
        for run in results.runs:  # a run ends with a whole update or traversal
            assert 1 <= run.curve[-1][0] / results.moves[run.game] < 1.04


@pytest.mark.parametrize("algorithm", ["ppo", "mmd", "rnad"])
def test_the_trainers_rows_begin_from_its_defaults(algorithm):
    for stated, position in (methods.FULL_SETTINGS, None), (methods.SMALL_SETTINGS, "skirmish-v0"):
        usual = TrainingSettings(algorithm=algorithm, position=position)
        assert replace(usual, **stated[algorithm]) == usual
        for game in [position] if position else [2, 3]:
            assert usual.steps == (methods.SMALL.moves | methods.FULL.moves)[game]


def scripted(calls, task, quality):
    """A method whose exploitability is its setting, and that is stopped at its fourth run."""
    calls.append((task.seed, quality))
    if len(calls) == 4:
        raise KeyboardInterrupt
    yield task.moves, quality + task.seed / 1000


def test_a_run_searches_on_its_own_seed_and_resumes(tmp_path):
    calls, path = [], tmp_path / "mine.jsonl"
    grid = {"quality": [0.5, 0.25]}
    method = Method("Mine", Study({SMALLEST: 10}, 3), partial(scripted, calls), grid)
    with pytest.raises(KeyboardInterrupt):
        measure.measure(method, path)
    measure.measure(method, path)
    assert calls == [(100, 0.5), (100, 0.25), (0, 0.25), (1, 0.25), (1, 0.25), (2, 0.25)]

    before = path.read_bytes() + b"\n"  # as an editor may leave it
    path.write_bytes(before)
    with pytest.raises(ValueError, match="another plan"):
        measure.measure(method._replace(study=Study({SMALLEST: 20}, 3)), path)
    assert path.read_bytes() == before
    path.write_bytes(before[:-20])
    with pytest.raises(ValueError, match="damaged"):
        measure.measure(method, path)


def test_an_unknown_method_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Choose from: small-ppo"):
        command.main(tmp_path / "out", methods=("mmd",))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["small-ppo", "small-rnad", "small-mmd-plain", "full-mmd", "full-mmd-open"]
)
def test_the_trainer_yields_a_policy_for_each_point_and_its_last_iterate(name, tmp_path):
    task = Task(SMALLEST if name.startswith("small") else 2, 640, 0, tmp_path)
    points = list(METHODS[name].train(task, games=8, horizon=16, minibatches=2, averaging=1))
    assert [moves for moves, *_ in points] == [128, 256, 384, 512, 640]
    assert len({policy.digest for _, *policies in points for policy in policies}) == 6


def test_the_leagues_exploiters_count_in_its_moves(tmp_path, monkeypatch):
    smaller = replace(methods.LEAGUE, games=5, horizon=16, width=8, batch_size=40)
    monkeypatch.setattr(methods, "LEAGUE", smaller)
    points = list(METHODS["full-league"].train(Task(2, 1600, 0, tmp_path), learning_rate=0.002))
    assert len(points) == 5 and 1 <= points[-1][0] / 1600 < 1.1
    assert len({policy.digest for _, policy in points}) == 5


def test_psro_responds_to_its_equilibrium_and_resumes(tmp_path):
    toy = {"steps": 10_000, "iterations": 2, "payoff_games": 400, "learning_rate": 0.03}
    settings = psro.Settings(out=tmp_path, position=SMALLEST, **toy)
    first, second = psro.mixtures(settings)
    assert first[1] == [0, 1]  # the response beats `random`
    found = evaluate(second[0][2], OpponentPool(*first), position=SMALLEST, games=400)
    assert found.win_share > 0.6 and sum(second[1]) == pytest.approx(1)
    assert list(psro.mixtures(settings)) == [first, second]


def test_a_compact_game_keeps_every_information_state_and_action():
    game = openspiel.load_game(SMALLEST)
    compact = CompactGame(game)
    states = get_all_states.get_all_states(game, include_terminals=False).values()
    tensors = np.array([state.information_state_tensor() for state in states])
    assert len(np.unique(tensors[:, compact.inputs], axis=0)) == len(np.unique(tensors, axis=0))
    assert set(compact.actions) == {*itertools.chain(*(each.legal_actions() for each in states))}
    assert len(compact.inputs) < tensors.shape[1] / 10


def test_nfsp_is_measured_as_openspiel_measures_it():
    game = openspiel.load_game(SMALLEST)
    [(_, policy)] = openspiel.train_nfsp(CompactGame(game), 4000, 0, 1, 0.01, 0.8)
    ours = endgames.exploitability(policy, SMALLEST)[SMALLEST].mean
    assert ours == pytest.approx(by_openspiel(game, policy), abs=1e-5)


def test_nfsp_explores_as_little_as_asked_in_the_end_and_its_networks_follow_the_seed():
    game, seen = CompactGame(KUHN), set()
    for seat, seed in itertools.product(range(2), range(2)):
        agent = openspiel.nfsp_agent(game, seat, 10_000, seed, 0.01, anticipatory=0.1)
        # Each seat makes about half of the moves, and a tenth of those by its Q-network.
        assert agent._rl_agent.epsilon_schedule(500) == pytest.approx(0.001)
        networks = agent._avg_network, agent._rl_agent._q_network
        seen |= {next(each.parameters()).sum().item() for each in networks}
    assert len(seen) == 8


def test_deep_cfr_learns_kuhn_poker():
    _, policy = next(openspiel.train_deep_cfr(CompactGame(KUHN), 600_000, 0, 25, 1, 1))
    assert by_openspiel(KUHN, policy) < 0.3  # uniform play has 0.458


def test_cfr_plus_converges():
    game = openspiel.load_game(SMALLEST)
    assert openspiel.cfr_plus(game, 300) < 0.02 < openspiel.cfr_plus(game, 3)
