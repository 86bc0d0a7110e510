"""The endgames as OpenSpiel games, and OpenSpiel as the judge of our own measures."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import cfr, exploitability

from clans_env import IllegalActionError, endgames, load_policy
from clans_env.agents import BeliefSearch
from clans_env.endgames.catalog import last_round
from clans_env.endgames.tables import count_states
from clans_env.integrations.openspiel import PolicyBot
from tests.endgames import judge, solver
from tests.endgames.judge import Table
from tests.endgames.test_positions import POSITIONS, Quirky, toml_of
from tests.integrations.helpers import run_example
from tests.processes import run_python

SMALL = endgames.NAMES[:4]


def load(name):
    return pyspiel.load_game(f"python_clans_endgame(position={name})")


@pytest.mark.parametrize("name", endgames.GAMES)
def test_it_passes_openspiels_checks_after_pickling(name):
    game = pickle.loads(pickle.dumps(load(name)))
    assert game.get_parameters() == {
        "position": name,
        "players": endgames.new_game(name).num_players,
    }
    pyspiel.random_sim_test(game, num_sims=5, serialize=True, verbose=False)
    state = game.new_initial_state()
    state = state.child(state.legal_actions()[-1])
    twin = pickle.loads(pickle.dumps(state))
    assert (str(twin), twin.legal_actions()) == (str(state), state.legal_actions())


@pytest.mark.parametrize("name", endgames.NAMES)
def test_it_plays_as_the_engine_does(name):
    game, rng = endgames.new_game(name, seed=1), np.random.default_rng(0)
    start = load(name).new_initial_state()
    (state,) = [
        state
        for state in map(start.child, start.legal_actions())
        if (state._states["cards"] == game._states["cards"]).all()
    ]
    while not game.is_over:
        assert state.legal_actions() == game.legal_actions()
        assert state.information_state_tensor() == game.observe(game.to_move, 1)[0].tolist()
        state.apply_action(move := rng.choice(game.legal_actions()))
        game.step(move)
    assert tuple(state.returns()) == game.rewards


@pytest.mark.parametrize("name", [*SMALL, "scuffle-v0"])
def test_openspiel_finds_the_same_tree_and_best_responses(name):
    tree, states = solver.tree_of(name), judge.information_states(name)
    histories = sum(1 for _ in judge.walk(judge.load(name).new_initial_state()))
    assert histories == solver.count_histories(tree)
    assert sorted(seen for seen, _ in states.values()) == sorted(
        bytes(row) for number in range(len(tree.turns)) for row in solver.seen(tree, number)[0]
    )
    champion = load_policy("champion")
    seen = np.array([np.frombuffer(seen, np.int8) for seen, _ in states.values()])
    masks = np.array([np.bincount(legal, minlength=208) for _, legal in states.values()])
    probs = champion.probabilities(seen, masks).astype(float)
    table = Table(name, dict(zip(map(bytes, seen), probs, strict=True)))
    ours = endgames.exploitability(champion, name)[name]
    theirs = [judge.best_response(table, seat) for seat in (0, 1)]
    assert ours.best_responses == pytest.approx(theirs, abs=1e-5)
    assert ours.mean == pytest.approx(
        pyspiel.exploitability(judge.load(name), table.for_openspiel()), abs=1e-5
    )


@pytest.mark.parametrize("name", POSITIONS)
def test_nash_conv_is_openspiels_at_any_player_count(name, tmp_path):
    (path := tmp_path / "mine.toml").write_text(toml_of(POSITIONS[name]))
    states, policy = judge.information_states(str(path)), Quirky()
    probs = {}
    for seen, legal in states.values():
        mask = np.bincount(legal, minlength=208)[None]
        probs[seen] = policy.probabilities(np.frombuffer(seen, np.int8)[None], mask)[0]
    table, ours = Table(str(path), probs), endgames.exploitability(policy, path)[str(path)]
    theirs = [judge.best_response(table, seat) for seat in range(POSITIONS[name]["players"])]
    assert ours.best_responses == pytest.approx(theirs, abs=1e-9)
    nash_conv = pyspiel.nash_conv(judge.load(str(path)), table.for_openspiel())
    assert ours.nash_conv == pytest.approx(nash_conv, abs=1e-9) and nash_conv > 0.1
    choosing = sum(len(legal) > 1 for _, legal in states.values())
    assert count_states(last_round(path).new_state()) == choosing


def test_the_python_solvers_run_on_the_default():
    game = pyspiel.load_game("python_clans_endgame")
    cfr_plus = cfr.CFRPlusSolver(game)
    before = exploitability.exploitability(game, cfr_plus.average_policy())
    for _ in range(10):
        cfr_plus.evaluate_and_update_policy()
    assert exploitability.exploitability(game, cfr_plus.average_policy()) < before / 10


@pytest.mark.parametrize("example", ["cfr", "cfr_cpp", "fictitious_play", "mccfr", "mccfr_cpp"])
def test_openspiels_own_examples_run_unchanged(example, tmp_path):
    code = f"""
import runpy, tempfile, clans_env.integrations.openspiel
tempfile.tempdir = "."
runpy.run_module("open_spiel.python.examples.{example}_example", run_name="__main__")
"""
    done = run_python(code, "--game=python_clans_endgame", "--iterations=2", cwd=tmp_path)
    assert done.returncode == 0 and "Iteration" in done.stdout, done.stderr


def test_a_player_count_must_be_the_positions():
    game = pyspiel.load_game("python_clans_endgame", {"players": 2, "position": "tell-v0"})
    assert str(game) == str(load("tell-v0"))
    with pytest.raises(ValueError, match="has 2 players, but players is 3"):
        pyspiel.load_game("python_clans_endgame", {"players": 3})


def test_resampling_gives_every_history_that_a_seat_cannot_rule_out():
    start = load("bystander-v0").new_initial_state()
    move = start.child(0).legal_actions()[0]
    states = [start.child(deal).child(move) for deal in start.legal_actions()]
    for seat in (0, 1):
        knowledge = states[0].information_state_string(seat)
        alike = {str(each) for each in states if each.information_state_string(seat) == knowledge}
        drawn = [states[0].resample_from_infostate(seat, x.item) for x in np.linspace(0, 1, 9)]
        assert set(map(str, drawn)) == alike
        assert len(alike) > 1


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="'duel' is no endgame"):
        load("duel")
    state = load("duel-v0").new_initial_state()
    with pytest.raises(IllegalActionError, match="not a possible chance outcome"):
        state.apply_action(4)
    assert state.is_chance_node()


def test_a_bot_with_memory_plays():
    state, bot = load("tell-v0").new_initial_state().child(0), PolicyBot(BeliefSearch("counter"), 0)
    while not state.is_terminal():
        state.apply_action(bot.step(state))
    assert sorted(state.returns()) == [-1, 1]


@pytest.mark.parametrize("opponent", ["random", "counter", "tactician", "search:50", "champion"])
def test_the_search_finds_most_of_the_exact_gain_and_no_more(opponent):
    gains = []
    for name in SMALL:
        if opponent == "search:50":
            table = model = Table.of(name, opponent, samples=20)
        else:
            table = Table.of(name, opponent, samples=20_000)
            # With the tactician's moves sampled, the search finds 63% to 87%, by its seed.
            model = table if opponent == "tactician" else opponent
        for seat in (0, 1):
            exact, (found,) = judge.gains(table, model, seat, runs=1)
            assert found <= exact + 1e-9
            gains.append((exact, found))
    exact, found = np.sum(gains, axis=0)
    assert exact > 0.05
    assert found >= 0.8 * exact


@pytest.mark.parametrize("name", SMALL)
def test_the_search_gains_nothing_against_a_solved_strategy(name):
    table = Table.solved(name, within=0.001)
    for seat in (0, 1):
        assert abs(judge.gains(table, table, seat, runs=1)[1][0]) < 0.002


def test_the_example_converges(monkeypatch):
    monkeypatch.setattr("sys.argv", ["endgame_cfr.py"])
    example = run_example("endgame_cfr")
    gaps = example["gaps"]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] < 0.001 < 0.1 < gaps[0]
