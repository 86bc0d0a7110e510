"""Taking the luck out: no bias, in any way that it can be run, and less variance."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from clans_env import Game, OpponentPool, decode_observation, endgames, load_policy
from clans_env.agents.policy import sample_actions
from clans_env.agents.turns import Player, take_turns
from clans_env.arena import Report, evaluate, evaluate_records
from clans_env.arena.luck import aivat
from clans_env.arena.luck.posterior import Posterior
from clans_env.arena.luck.replays import Series, steps
from clans_env.arena.run.chunk import Chunk
from clans_env.arena.stats.luck import adjust, luck_record
from clans_env.batch.seated import SeatedGame
from clans_env.cli import main
from clans_env.game.openings import rules_of
from clans_env.records import read_records
from clans_env.spec.actions import PLACEMENTS
from clans_env.spec.game import FACE_DOWN
from clans_env.spec.observations import IS_ONE
from tests.endgames.solver import tree_of

DATA = Path(__file__).parents[1] / "data"
GIVEN = Path(__file__).parents[1] / "data" / "position_v2.toml"
SHORT = {"num_players": 2, "games": 4, "max_rounds": 2, "adjust_luck": True}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Telltale:
    """Its few moves depend on its hand, and on a memory of its earlier moves and cards.

    It has two moves in its first `choices` turns, and one after that.
    """

    def __init__(self, choices=1000):
        self.choices = choices

    def initial_memory(self, count):
        return np.zeros((count, 2), np.int64)  # a hash of its past, and its turns so far

    def _hand(self, observations):
        slots = decode_observation(observations).slots
        return slots[:, 0, :, IS_ONE:].argmax(axis=2) @ [1, 3, 7, 11]

    def probabilities(self, observations, action_masks, memory):
        key, legal = memory[:, :1] + self._hand(observations)[:, None], action_masks > 0
        places = (legal.cumsum(axis=1) - 1 - key // 3) % legal.sum(axis=1, keepdims=True)
        second = (places == 1) * (memory[:, 1:] < self.choices) * (1 + key % 3)
        weights = legal * (2.0 * (places == 0) + second)
        return weights / weights.sum(axis=1, keepdims=True)

    def step(self, observations, action_masks, memory, rng):
        probs = self.probabilities(observations, action_masks, memory)
        actions = sample_actions(probs, rng.random((len(probs), 1)))
        return actions, self.after(observations, memory, actions)

    def after(self, observations, memory, actions):
        past = (memory[:, 0] * 5 + actions + self._hand(observations)) % 1009
        return np.column_stack([past, memory[:, 1] + 1])


class Moody(Telltale):
    def step(self, observations, action_masks, memory, rng):
        actions, memory = super().step(observations, action_masks, memory, rng)
        return actions, memory + [1, 0] * rng.integers(9, size=(len(memory), 1))


class Greedy:
    """Its probabilities are the champion's, but it always takes the likeliest move."""

    def __init__(self):
        self.probabilities = load_policy("champion").probabilities

    def act(self, observations, action_masks, rng):
        return self.probabilities(observations, action_masks).argmax(axis=1)


def histories(game, policies, memories, chance=1.0):
    """Yield every way that a game can end, with its probability."""
    if game.is_over:
        yield game, chance
        return
    seat = game.to_move
    obs, mask = (each[None] for each in game.observe(seat))
    memory = memories[seat]
    asked = {} if memory is None else {"memory": memory}
    probs = policies[seat].probabilities(obs, mask, **asked)[0].astype(float)
    for action in np.flatnonzero(probs):
        after, later = game.clone(), list(memories)
        after.step(action)
        if memory is not None:
            later[seat] = policies[seat].after(obs, memory, np.array([action]))
        yield from histories(after, policies, later, chance * probs[action] / probs.sum())


def check_no_bias(starts, policies, challenger):
    """Weigh the luck of every history by its probability."""
    memories = [Player(each, None).remembers and each.initial_memory(1) for each in policies]
    memories = [None if each is False else each for each in memories]
    ends = [each for start in starts for each in histories(start, policies, memories)]
    chances = np.array([chance for _, chance in ends]) / len(starts)
    holders = [int(seat != challenger) for seat in range(len(policies))]
    series = [Series([game], holders) for game, _ in ends]
    luck = aivat.find_luck(series, [policies[holders.index(1)]], Unchanging())
    assert chances.sum() == pytest.approx(1)
    assert not luck["checks"]["failed"].any()
    for terms in (luck["virtual"], luck["field"], luck["checks"]["surplus"]):
        assert chances @ terms == pytest.approx(0, abs=1e-6)
    return np.sqrt(chances @ (luck["virtual"] + luck["field"]) ** 2).min()


class Unchanging:
    """Gives every history the same imaginary deals."""

    def integers(self, high, size):
        return np.full(size, 7)


def every_deal(name):
    game = endgames.new_game(name, 0)
    (hands,) = tree_of(name).turns[0].layer.hands
    for deal in product(*(PLACEMENTS[each[each < len(PLACEMENTS)]] for each in hands)):
        position = game.chance["position"]
        for clan, cards, status in zip(
            position["clan"], deal, game._states["status"][0], strict=False
        ):
            for row in np.flatnonzero(status == FACE_DOWN):
                clan["cards"][row] = f"[{cards[row]}]"
        yield Game(position=position, max_rounds=game.max_rounds, seed=0)


@pytest.mark.parametrize("name", endgames.NAMES)
def test_the_luck_has_mean_zero_on_the_endgames(name):
    starts = list(every_deal(name))
    policies = [Telltale(1), Telltale(1)]
    assert max(check_no_bias(starts, policies, seat) for seat in (0, 1)) > 0.01


@pytest.mark.parametrize("challenger", [0, 1])
def test_so_it_has_against_the_champion(challenger):
    policies = [load_policy("champion")] * 2
    policies[challenger] = Telltale()
    assert check_no_bias(list(every_deal("duel-v0")), policies, challenger) > 0.01


def test_so_it_has_over_a_round_with_placements_that_are_remembered():
    start = Game(3, max_rounds=1, first_player=1, deck_order=[0, 0, 0, 0, 0], seed=0)
    assert check_no_bias([start], [Telltale(0), Telltale(2), Telltale(2)], 0) > 0.001


@pytest.mark.parametrize("challenger", [0, 1])
def test_so_it_has_where_some_cards_were_given(challenger):
    policies = [Telltale(3), Telltale(3)]
    assert check_no_bias([Game(position=GIVEN, max_rounds=2)], policies, challenger) > 0.01


def test_the_arena_takes_the_luck_out_of_such_games():
    rules = {"position": GIVEN, "max_rounds": 2, "series": 2}
    plain = evaluate("counter", "reader", games=2000, seed=1, **rules)
    result = evaluate("counter", "reader", games=200, adjust_luck=True, **rules)
    assert result.adjusted_note is None
    assert result.adjusted_ci95[0] < plain.ci95[1] and plain.ci95[0] < result.adjusted_ci95[1]
    assert np.ptp(result.adjusted_ci95) < 0.8 * np.ptp(result.ci95)


def test_the_luck_of_the_treasures_has_mean_zero():
    games = []
    for seed in range(150):
        game = Game(5, max_rounds=1, first_player=0, deck_order=[0, 0, 1, 1, 0], seed=seed)
        game.step(0)  # and another extra is drawn
        games.append(Series([game], [0, 1, 1, 1, 1]))
    luck = aivat.find_luck(games, [None], np.random.default_rng(0))["treasures"]
    assert luck.std() > 0.001
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck))


@pytest.mark.parametrize("rules", [{"max_rounds": 1}, {"max_rounds": 2, "position": GIVEN}])
def test_the_readers_shortcut_gives_the_beliefs_that_asking_it_does(rules):
    class Asked:
        env_version = 1

        def __getattr__(self, name):
            return getattr(reader, name)

    reader, ruleset = load_policy("reader"), rules_of(2, None, **{"position": None} | rules)
    table, games = SeatedGame(ruleset, 2), []
    player = Player(reader, np.random.default_rng(0))
    for _ in table.deal_series(np.array([[1, 2]], np.uint64)):
        take_turns(table, [player])
        games.append(table.game)
    quick, slow = (Posterior(np.array([[0, 1]]), [each]) for each in (reader, Asked()))
    for step in steps([Series(games, [0, 1])]):
        quick.see(step.before), slow.see(step.before)
        assert quick.weigh(step) == pytest.approx(slow.weigh(step), abs=1e-5)
        assert quick.hands == pytest.approx(slow.hands, abs=1e-5)
    assert not slow.checks["failed"].any()


def test_whole_games_agree_with_many_plain_ones_and_have_less_variance():
    result = evaluate("tactician", "champion", num_players=2, games=60, adjust_luck=True)
    low, high = result.adjusted_ci95
    assert low < 0.4 < high  # as 3,000 plain games give
    assert (high - low) ** 2 < np.diff(result.ci95) ** 2 / 2
    assert result.adjusted_note is None
    assert f"luck taken out: {result.adjusted_share:.3f} [{low:.3f}, {high:.3f}]" in str(result)


@pytest.mark.parametrize("count", [3, 10, 100])
def test_the_interval_covers_and_the_learnt_weights_add_no_bias(count, rng):
    results = []
    for _ in range(400):
        luck = np.zeros(count, luck_record(1))
        swing = rng.exponential(0.25, count) - 0.25  # skewed, where a fitted weight would bias
        luck["field"] = swing[:, None]
        shares = 0.4 + swing + swing**2 - 0.25**2 + rng.laplace(0, 0.1, count)
        results.append(adjust(shares, luck, 1, ["field"]))
    shares = np.array([each.share for each in results])
    assert abs(shares.mean() - 0.4) < 3 * shares.std() / np.sqrt(len(shares))
    assert np.mean([low <= 0.4 <= high for _, (low, high), _ in results]) > 0.93


def test_the_games_and_the_plain_figures_stay_as_they_are():
    field, settings = OpponentPool([Telltale(), "champion"]), SHORT | {"series": 2, "games": 8}
    adjusted = evaluate("counter", field, **settings, record="a.jsonl")
    plain = evaluate("counter", field, **settings | {"adjust_luck": False}, record="b.jsonl")
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    assert adjusted.adjusted_share != plain.win_share and adjusted.adjusted_note is None
    assert replace(adjusted, adjusted_share=None, adjusted_ci95=None) == plain


def test_only_chance_is_taken_out_where_probabilities_are_not_exact():
    class Hidden:
        def __init__(self, policy):
            names = {"act", "step", "initial_memory"} & set(dir(policy))
            vars(self).update({name: getattr(policy, name) for name in names})

    def measured(field, **more):
        return evaluate("counter", field, **SHORT | {"num_players": 3} | more)

    with pytest.warns(UserWarning, match="memory does not follow"):
        moody = measured(Moody())
    greedy = measured(Greedy(), games=12)
    for inexact, hidden in (
        (moody, measured(Hidden(Moody()))),
        (
            greedy,
            measured(Hidden(Greedy()), games=12),
        ),
    ):
        assert "do not account for the moves" in inexact.adjusted_note
        assert "No probabilities could be asked of Hidden" in str(hidden)
        assert inexact.adjusted_share == pytest.approx(hidden.adjusted_share)
        assert inexact.adjusted_share != inexact.win_share


def test_workers_resuming_and_loading_give_the_same(monkeypatch):
    class Pickling(ThreadPoolExecutor):
        def submit(self, task):
            return super().submit(pickle.loads(pickle.dumps(task)))

    def stop(chunk):
        if chunk.start:
            raise KeyboardInterrupt
        return play(chunk)

    settings, play = SHORT | {"games": 34, "max_rounds": 1}, Chunk.play
    with Pickling(1) as executor:
        whole = evaluate("counter", "champion", **settings, executor=executor)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Chunk, "play", stop)
        evaluate("counter", "champion", **settings, save="a.json")
    with pytest.raises(ValueError, match="adjust_luck was True"):
        plain = settings | {"adjust_luck": False}
        evaluate("counter", "champion", **plain, save="a.json", resume=True)
    assert evaluate("counter", "champion", **settings, save="a.json", resume=True) == whole
    assert Report.load("a.json").results == [whole]


def test_a_stored_result_opens_and_damage_is_refused():
    saved = json.loads(Path(shutil.copy(DATA / "arena_v2_luck.json", "a.json")).read_text())
    [result], [entry] = Report.load("a.json").results, saved["results"]
    assert result.adjusted_share == pytest.approx(entry["adjusted_share"])
    assert result.adjusted_ci95 == pytest.approx(entry["adjusted_ci95"])
    assert result.adjusted_note == entry["adjusted_note"]
    saved["matches"][0]["luck"] = saved["matches"][0]["tally"]
    Path("a.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="damaged"):
        Report.load("a.json")


def test_a_record_file_gives_what_the_arena_did():
    settings = SHORT | {"series": 2, "games": 8, "name": "Me"}
    live = evaluate("counter", Telltale(), **settings, record="a.jsonl")
    read = evaluate_records("a.jsonl", "me", {"Telltale": Telltale()})
    assert (read.games, read.win_share, read.adjusted_note) == (8, live.win_share, None)
    assert read.ci95 == pytest.approx(live.ci95)
    # Only the imaginary deals differ.
    assert read.adjusted_share == pytest.approx(live.adjusted_share, abs=0.01)
    assert "could be asked of telltale" in evaluate_records("a.jsonl", "me").adjusted_note
    with pytest.warns(UserWarning, match="1 of the games are left out"):
        assert evaluate_records(list(read_records("a.jsonl"))[1:], "me").games == 6
    with pytest.warns(UserWarning, match="give no chance"):
        wrong = evaluate_records("a.jsonl", "telltale", {"me": Telltale()})
    assert "do not account" in wrong.adjusted_note


@pytest.mark.parametrize(
    ("other", "choices"),
    [
        ({"max_rounds": 1}, ["--max-rounds 2", "--max-rounds 1"]),
        ({"series": 3}, ["--series 1", "--series 3"]),
        ({"deck": DATA / "deck_v1.toml"}, ["--deck default", "--deck 0b03568a"]),
    ],
)
def test_games_of_different_rules_are_not_pooled(other, choices, capsys):
    usual = {"num_players": 2, "max_rounds": 2, "record": "a.jsonl"}
    first = evaluate("tactician", "random", games=10, **usual)
    second = evaluate("tactician", "counter", games=6, **usual | other)
    line = "arena tactician --from-record a.jsonl"
    assert main(line.split()) == 1
    refusal = capsys.readouterr().err
    for flags, played in zip(choices, (first, second), strict=True):
        assert f"{flags}, for {played.games} games" in refusal
        assert main(f"{line} {flags}".split()) == 0
        assert f"{played.field}, 2 players: {played.win_share:.3f}" in capsys.readouterr().out
    assert evaluate_records("a.jsonl", "tactician", **other).games == 6
    with pytest.raises(ValueError, match=f"(?s)rules that you chose.*{choices[1]}"):
        evaluate_records("a.jsonl", "tactician", num_players=3)


def test_the_command(capsys):
    match = [
        "counter",
        "--field",
        "champion",
        "--games",
        "4",
        "--max-rounds",
        "2",
        "--quiet",
        "--record",
        "a.jsonl",
    ]
    assert not main(["arena", *match, "--players", "2", "3", "--adjust-luck", "--csv", "a.csv"])
    assert "without luck" in capsys.readouterr().out
    assert "adjusted_share,adjusted_ci95_low,adjusted_ci95_high" in Path("a.csv").read_text()
    assert not main(["arena", "counter", "--from-record", "a.jsonl", "--players", "2"])
    assert "in 4 games" in (out := capsys.readouterr().out) and "luck taken out" in out
    for words, cause in {
        "counter --from-record a.jsonl": "--players 2, for 4 games",
        "nobody --from-record a.jsonl": "'champion', 'counter'",
        "counter --from-record a.jsonl --players 2 --field x=reader": "No opponent is called 'x'",
        "counter --from-record a.jsonl --games 5": "Leave out --games",
        "counter --suite v0 --adjust-luck": "Leave out --mixed and --suite",
    }.items():
        assert main(["arena", *words.split()])
        assert cause in capsys.readouterr().err
