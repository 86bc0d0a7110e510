import copy
import pickle
import re
import sys
import unittest
from collections import Counter
from itertools import islice

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.integration_tests import api_test
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import generate_playthrough, mccfr, outcome_sampling_mccfr
from open_spiel.python.observation import make_observation
from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver
from open_spiel.python.pytorch.nfsp import NFSP
from scipy.stats import chisquare

from clans_env import Game, Guess, IllegalActionError, Place, Seat, decode_observation, load_policy
from clans_env.integrations.openspiel import PolicyBot
from tests.integrations.helpers import GOLDEN, golden_rewards, run_example

PUBLIC, OWN = pyspiel.PrivateInfoType.NONE, pyspiel.PrivateInfoType.SINGLE_PLAYER
ALL = pyspiel.PrivateInfoType.ALL_PLAYERS
LOW, HIGH = Place([1, 2, 3, 4]).id, Place([5, 4, 3, 2]).id
DEAL = [0, 0, 1, 2, 3, 4, 0]  # the first player, four treasures, an extra and its row


V1 = "python_clans_v1"
BOTH = pytest.mark.parametrize("name", ["python_clans", V1])


def load(players=3, name="python_clans", **params):
    return pyspiel.load_game(name, {"players": players, **params})


def after(history, players=3, name="python_clans"):
    state = load(players, name).new_initial_state()
    for move in history:
        state.apply_action(move)
    return state


def walk(game, rng):
    state = game.new_initial_state()
    yield state
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
        yield state


def repickled(thing):
    return pickle.loads(pickle.dumps(thing))


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.observation_string(seat),
        state.observation_tensor(seat),
        state.legal_actions(seat),
        state.get_game().get_type().short_name == V1 and state.information_state_tensor(seat),
    )


@BOTH
def test_random_sim(players, name):
    game = pyspiel.load_game(f"{name}(players={players})")
    assert game.num_players() == players
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@BOTH
def test_openspiels_api_test(players, name, rng, monkeypatch):
    # Its own sample is unseeded, and seldom gets past the deal.
    states = [state.clone() for state in walk(load(players, name), rng)]
    monkeypatch.setattr(api_test.sample_some_states, "sample_some_states", lambda *_, **__: states)
    settings = {"game": load(players, name), "game_name": name}
    case = type("Case", (api_test.EnforceAPIOnPartialTreeBase,), settings)
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    assert result.testsRun >= 5
    assert result.errors + result.failures == []


@BOTH
def test_openspiels_playthrough_generator(name):
    lines = generate_playthrough.playthrough_lines(f"{name}(players=2,max_rounds=2)", seed=0)
    assert any(
        re.fullmatch(r'PrivateObservationString\(1\) = "clan 1: [1-5]{4}"', line) for line in lines
    )
    assert "IsTerminal() = True" in lines


def test_golden_games_match_the_environment():
    for golden in GOLDEN:
        players, options = golden["num_players"], golden["options"]
        state = load(players, V1, max_rounds=golden["max_rounds"]).new_initial_state()
        game = Game(players, max_rounds=golden["max_rounds"], **options)
        deck, virtual = iter(options["deck_order"]), iter(options.get("virtual_placements") or [])
        state.apply_action(options["first_player"])
        for seat, legal, action in golden["steps"]:
            while state.is_chance_node():
                placing = len(state.chance_outcomes()) == 120
                state.apply_action(Place(next(virtual)).id - LOW if placing else next(deck))
            assert (state.current_player(), len(state.legal_actions())) == (seat, legal)
            if action % 8 == 0:
                assert state.observation_tensor(seat) == game.observe(seat, 0)[0].tolist()
                assert state.information_state_tensor(seat) == game.observe(seat, 1)[0].tolist()
            state.apply_action(action)
            game.step(action)
        assert state.is_terminal()
        assert state.returns() == pytest.approx(golden_rewards(golden))


def test_a_full_round_reaches_the_declared_length(players, rng):
    game = load(players, max_rounds=1)
    moves = sum(state.is_player_node() for state in walk(game, rng))
    assert moves == game.max_game_length()


def test_treasures_are_as_likely_as_the_cards_left_of_a_deck_file(tmp_path):
    path = tmp_path / "deck.toml"
    treasure = '[[treasure]]\nname = "{}"\ncount = {}\npaws = 1\n'
    path.write_text(treasure.format("bone", 1) + treasure.format("hide", 3))
    state = load(deck=str(path)).new_initial_state()
    for outcomes, move in [
        ([(0, 1 / 3), (1, 1 / 3), (2, 1 / 3)], 2),
        ([(0, 1 / 4), (1, 3 / 4)], 1),
        ([(0, 1 / 3), (1, 2 / 3)], 0),
        ([(1, 1.0)], 1),
    ]:
        assert state.chance_outcomes() == outcomes
        state.apply_action(move)
    with pytest.raises(IllegalActionError, match="chance_outcomes"):
        state.apply_action(0)


def test_the_information_state_reads_as_documented():
    state = after([*DEAL, LOW, HIGH, LOW, Guess(1, 0, 3).id])
    assert state.information_state_string(2) == "f0 t0 t1 t2 t3 t4 x0 p0 p1 p2 g103=5\nclan 2: 1234"


@BOTH
def test_a_placement_shows_only_to_its_owner(name):
    low, high = after([*DEAL, LOW, LOW], 3, name), after([*DEAL, LOW, HIGH], 3, name)
    assert [knowledge(low, seat) == knowledge(high, seat) for seat in range(3)] == [
        True,
        False,
        True,
    ]
    assert str(low) != str(high)


def test_the_virtual_clan_shows_to_nobody():
    low, high = after([*DEAL, 0], players=2), after([*DEAL, 119], players=2)
    assert all(knowledge(low, seat) == knowledge(high, seat) for seat in range(2))


@pytest.mark.parametrize("perfect_recall", [False, True])
def test_a_public_observation_is_the_same_for_all_and_holds_no_secret(perfect_recall):
    kind = pyspiel.IIGObservationType(perfect_recall=perfect_recall, private_info=PUBLIC)
    observer = make_observation(load(), kind)
    states = after([*DEAL, LOW]), after([*DEAL, HIGH])
    assert len({observer.string_from(state, seat) for state in states for seat in range(3)}) == 1
    assert observer.string_from(after(DEAL), 0) != observer.string_from(states[0], 0)


@pytest.mark.parametrize(
    ("recall", "sight", "text", "tensor"),
    [
        (False, OWN, "clan 1: 5432", [5, 4, 3, 2]),
        (False, PUBLIC, "", []),
        (
            False,
            ALL,
            "clan 0: 1234\nclan 1: 5432\nclan 2: 0000",
            [1, 2, 3, 4, 5, 4, 3, 2] + [0] * 12,
        ),
        (True, OWN, "clan 1: 5432", None),
    ],
)
def test_a_private_observation_holds_placements_alone(recall, sight, text, tensor):
    kind = pyspiel.IIGObservationType(public_info=False, perfect_recall=recall, private_info=sight)
    observer, state = make_observation(load(), kind), after([*DEAL, LOW, HIGH])
    observer.set_from(state, 1)
    assert (observer.tensor if recall else observer.tensor.tolist()) == tensor
    assert observer.string_from(state, 1) == text


def test_recall_outlasts_what_the_table_shows():
    one, other = (after([*DEAL, LOW, LOW, LOW, Guess(1, 0, miss).id]) for miss in (2, 3))
    for seat in range(3):
        assert one.observation_tensor(seat) == other.observation_tensor(seat)
        assert one.information_state_string(seat) != other.information_state_string(seat)


def test_the_tensor_recalls_this_round_and_the_last(rng):
    one, other = (after([*DEAL, LOW, LOW, LOW, Guess(1, 0, miss).id], 3, V1) for miss in (2, 3))
    recalled = {}
    while not one.is_terminal():
        tensors = one.information_state_tensor(2), other.information_state_tensor(2)
        round_ = decode_observation(tensors[0]).round[-1]
        recalled.setdefault(int(round_), set()).add(tensors[0] != tensors[1])
        # The same cards cancel out in every row, so nobody wins early.
        move = LOW if len(one.legal_actions()) == 120 else rng.choice(one.legal_actions())
        one.apply_action(move)
        other.apply_action(move)
    assert [recalled[round_] for round_ in (1, 2, 3)] == [{True}, {True}, {False}]


def test_an_information_state_only_grows(players, rng):
    before = ["", ""]
    for state in walk(load(players), rng):
        now = state.information_state_string(1).split("\n")
        assert now != before
        assert all(new.startswith(old) for new, old in zip(now, before, strict=True))
        before = now


def test_a_resampled_state_looks_the_same_and_follows_from_its_history(players, rng):
    changed = 0
    for state in walk(load(players, V1), rng):
        seat, history = int(rng.integers(players)), state.history()
        twin = state.resample_from_infostate(seat, rng.random)
        assert knowledge(twin, seat) == knowledge(state, seat)
        assert twin.returns() == state.returns()
        assert str(after(twin.history(), players)) == str(twin)
        assert state.history() == history
        changed += twin.history() != history
    assert changed > len(history) / 4


def test_resampling_is_uniform_over_what_a_revealed_card_leaves(rng):
    state = after([*DEAL, LOW, HIGH, LOW, Guess(1, 0, 3).id])
    draws = Counter(state.resample_from_infostate(0, rng.random).history()[8] for _ in range(600))
    assert sorted(draws) == list(range(Place([5, 1, 2, 3]).id, HIGH + 1))
    assert chisquare(list(draws.values())).pvalue > 0.001


def test_resampling_ignores_the_true_secrets():
    low, high = after([*DEAL, 0, LOW, LOW], 2), after([*DEAL, 119, LOW, HIGH], 2)
    twins = [
        state.resample_from_infostate(0, pyspiel.UniformProbabilitySampler(7, 0.0, 1.0))
        for state in (low, high)
    ]
    assert twins[0].history() == twins[1].history()


def test_copies_are_independent():
    state = after([*DEAL, LOW], 3, V1)
    before = knowledge(state, 1)
    for twin in (state.clone(), repickled(state)):
        assert knowledge(twin, 1) == before
        twin.apply_action(HIGH)
        assert twin.history() == [*DEAL, LOW, HIGH]
        assert knowledge(state, 1) == before


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, repickled])
def test_a_copied_game_keeps_its_settings(duplicate, tmp_path, rng):
    path = tmp_path / "deck.toml"
    path.write_text('[[treasure]]\nname = "bone"\ncount = 9\npaws = 1\n')
    game = load(4, V1, max_rounds=1, deck=str(path))
    *_, end = walk(game, rng)
    path.unlink()
    state = duplicate(game).new_initial_state()
    for move in end.history():
        state.apply_action(move)
    assert state.is_terminal()
    assert (str(state.get_game()), knowledge(state, 3)) == (str(game), knowledge(end, 3))


def test_a_saved_solver_resumes():
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(load(2, max_rounds=1))
    solver.iteration()
    resumed = repickled(solver)
    resumed.iteration()
    assert resumed._infostates.keys() > solver._infostates.keys()


@pytest.mark.parametrize("seed", [None, 0])
def test_only_never_seeded_copies_of_a_bot_play_differently(seed):
    bot, state = PolicyBot("random", seed), after(DEAL)
    bot.step(state)
    bots = copy.deepcopy(bot), repickled(bot), bot
    plays = {tuple(each.step(state) for _ in range(9)) for each in bots}
    assert len(plays) == (3 if seed is None else 1)


@pytest.mark.parametrize(
    ("history", "bad"),
    [([], 2), ([0], 6), ([0], 12), (DEAL[:5], 6), (DEAL, 120), (DEAL[:6], 4), ([*DEAL, 0], 0)],
)
def test_an_impossible_move_raises_and_changes_nothing(history, bad):
    state = after(history, players=2)
    before = knowledge(state, 0)
    for move in (bad, -2, 208, 2**40):
        with pytest.raises(IllegalActionError):
            state.apply_action(move)
    assert (state.history(), knowledge(state, 0)) == (history, before)


def test_a_finished_game_takes_no_move(rng):
    *_, state = walk(load(), rng)
    with pytest.raises(IllegalActionError, match="over"):
        state.apply_action(0)
    with pytest.raises(ValueError, match="No player is to move"):
        PolicyBot("random").step(state)


@pytest.mark.parametrize("seat", [-1, 3, 99, 0.0])
def test_a_bad_seat_never_reaches_the_engine(seat, rng):
    state = after(DEAL)
    with pytest.raises(ValueError, match="player must be"):
        state.resample_from_infostate(seat, rng.random)
    with pytest.raises(ValueError, match="player must be"):
        make_observation(load()).set_from(state, seat)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: load(6), "players must be"),
        (lambda: load(max_rounds=0), "max_rounds must be"),
        (lambda: after(DEAL).chance_outcomes(), "no chance node"),
        (lambda: after(DEAL).resample_from_infostate(0, lambda: np.nan), "from 0 to 1"),
        (lambda: make_observation(load(), params={"a": 1}), "no observation parameters"),
        (lambda: after(DEAL).information_state_tensor(0), "no information-state tensor"),
        (lambda: load().information_state_tensor_size(), "no information-state tensor"),
        (lambda: DeepCFRSolver(load(2)), "no information-state tensor"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_a_bot_plays_its_policy_from_its_own_seat():
    history = [*DEAL, LOW, HIGH, LOW, Guess(1, 0, 3).id]
    game = Game(3, first_player=0, deck_order=DEAL[1:6])
    for action in history[6:]:
        game.step(action)
    observation, mask = game.observe(1)
    bot, policy, rng = (
        PolicyBot("counter", seed=5),
        load_policy("counter"),
        np.random.default_rng(5),
    )
    for _ in range(10):
        assert bot.step(after(history)) == policy.act(observation[None], mask[None], rng)[0]


class Diarist:
    """Its moves depend on every observation that it has been given."""

    def __init__(self, env_version):
        self.env_version = env_version

    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def step(self, observations, action_masks, memory, rng):
        memory = (31 * memory + observations @ np.arange(observations.shape[1])) % 10_007
        legal = map(np.flatnonzero, action_masks)
        return [ids[key % len(ids)] for ids, key in zip(legal, memory, strict=True)], memory


@BOTH
@pytest.mark.parametrize("env_version", [0, 1])
def test_a_bot_keeps_a_memory_for_each_seat_and_game(name, env_version, rng):
    policy = Diarist(env_version)
    bot, visitor = PolicyBot(policy), PolicyBot(policy)
    for _ in range(2):
        seats = [Seat(policy) for _ in range(3)]
        for state in islice(walk(load(3, V1), rng), 40):
            if state.is_player_node():
                seen, mask = state.information_state_tensor(), state.legal_actions_mask()
                expected = seats[state.current_player()].act(seen, mask)
                assert bot.step(asked := after(state.history(), 3, name)) == expected
                if rng.random() < 0.3:  # it misses most turns, and is asked about others twice
                    assert visitor.step(asked) == repickled(visitor).step(asked) == expected


def weights_of(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().clone()


def test_deep_cfr_learns_an_endgame():
    # It tries every move of one player, which only an endgame allows. Every clan places LOW, both
    # players reach eight backpacks, and two of the virtual clan's cards are left.
    cards = [(1, row) for row in range(4) for _ in range(2)] + [(2, row) for row in range(4)]
    hits = [Guess(offset, row, row + 1).id for offset, row in cards]
    misses = [Guess(offset, row, 5).id for offset, row in cards]
    placing = [0, LOW, LOW]
    history = [*DEAL, *placing, *hits, *DEAL[1:], *placing, *misses[:6], *hits[6:10]]
    game = pyspiel.load_game(
        f"start_at(game={V1}(players=2,max_rounds=2),history={';'.join(map(str, history))})"
    )
    np.random.seed(0)  # noqa: NPY002 (the solver samples with the global generator)
    solver = DeepCFRSolver(
        game,
        policy_network_layers=(16,),
        advantage_network_layers=(16,),
        num_iterations=4,
        num_traversals=8,
        learning_rate=0.01,
        batch_size_advantage=4,
        batch_size_strategy=16,
        memory_capacity=500,
        policy_network_train_steps=60,
        advantage_network_train_steps=30,
    )

    def chance_of_the_winning_hit():
        odds = solver.action_probabilities(game.new_initial_state())
        return (odds[hits[10]] + odds[hits[11]]) / sum(odds.values())

    assert chance_of_the_winning_hit() < 0.6
    solver.solve()
    assert chance_of_the_winning_hit() > 0.8


def test_nfsp_updates_both_its_networks_on_whole_games():
    sampler = rl_environment.ChanceEventSampler(0)
    env = rl_environment.Environment(load(2, V1), chance_event_sampler=sampler)
    size = env.observation_spec()["info_state"][0]
    assert size == len(Game(2).observe(0, env_version=1)[0])
    sizes = {"batch_size": 8, "min_buffer_size_to_learn": 8, "learn_every": 4}
    np.random.seed(0)  # noqa: NPY002
    agents = [
        NFSP(seat, size, 208, [8], 200, 0.5, replay_buffer_capacity=200, **sizes) for seat in (0, 1)
    ]
    networks = agents[0]._avg_network, agents[0]._rl_agent._q_network
    before = list(map(weights_of, networks))
    for _ in range(8):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)
    assert np.isfinite(agents[0].loss).all()
    assert not any(map(torch.equal, map(weights_of, networks), before))


def test_outcome_sampling_mccfr_gathers_regrets():
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(load(2))
    np.random.seed(0)  # noqa: NPY002 (the solver samples with the global generator)
    for _ in range(3):
        solver.iteration()
    regrets = np.concatenate([entry[mccfr.REGRET_INDEX] for entry in solver._infostates.values()])
    assert np.isfinite(regrets).all()
    assert regrets.min() < 0 < regrets.max()


def test_the_rl_environment_plays_a_game(rng):
    env = rl_environment.Environment(
        load(), chance_event_sampler=rl_environment.ChanceEventSampler(0)
    )
    step = env.reset()
    while not step.last():
        step = env.step([rng.choice(step.observations["legal_actions"][step.current_player()])])
    assert sorted(step.rewards) == [-0.5, -0.5, 1.0]


def test_the_ismcts_example(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["openspiel_ismcts.py"])
    example = run_example("openspiel_ismcts")
    assert example["searcher"]._root_node.total_visits > 10
    wins = re.match(r"ISMCTS won (\d) of 3 games against random", capsys.readouterr().out)[1]
    assert sum(example["rewards"]) == 1.5 * int(wins) - 1.5
