"""Rows made from records are what the seats saw, in series too."""

import json
from dataclasses import asdict
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from clans_env import Ending, Game, clans_v1, decode_observation, load_policy
from clans_env.arena import mixed_table
from clans_env.game.starts import next_game
from clans_env.play.session import Session
from clans_env.records import RecordWriter, read_records, record_games, to_arrays, to_transitions
from tests.games import LONG_NAMES, played
from tests.helpers import play_aec, random_action
from tests.play.test_session import finish

DATA = Path(__file__).parents[1] / "data"
FIXTURE = DATA / "records_v4.jsonl"

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def assert_holds(transitions, rows):
    assert len(rows)
    for name in rows[0]:
        actual = getattr(transitions, name)
        expected = np.array([row[name] for row in rows])
        np.testing.assert_allclose(actual, expected, atol=1e-6, err_msg=name)


def hidden_from(game, seat):
    seen, whole = game.view(seat).cards, game.view(all_seeing=True).cards
    clans = [*np.roll(range(game.num_players), -seat), *range(game.num_players, len(seen))]
    hidden = np.zeros((5, 4))
    for offset, clan in enumerate(clans):
        for row in range(4):
            hidden[offset, row] = (whole[clan][row].value or 0) - (seen[clan][row].value or 0)
    return hidden


def meet(env, rng, forfeits=()):
    """Play an episode, with forfeits at these turns, and return each legal move's transition."""
    rows, latest = [], {}
    for turn, agent in enumerate(env.agent_iter()):
        seen, reward, terminated, truncated, _ = env.last()
        observation, mask = seen["observation"], seen["action_mask"]
        if agent in latest:
            latest[agent]["rewards"] += reward
            latest[agent] |= {"next_observations": observation, "next_action_masks": mask}
            latest[agent] |= {"terminated": terminated, "truncated": truncated}
        if terminated or truncated:
            env.step(None)
        elif turn in forfeits:
            env.step(mask.argmin())
        else:
            game, action = env.unwrapped.game, random_action(mask, rng)
            latest[agent] = {"observations": observation, "action_masks": mask, "actions": action}
            latest[agent] |= {"rewards": 0.0, "hidden_cards": hidden_from(game, game.to_move)}
            rows.append(latest[agent])
            env.step(action)
    return rows


@pytest.mark.parametrize(
    ("settings", "forfeits"),
    [
        ({"series": 1}, ()),
        ({"series": 3}, ()),
        ({"series": 2, "max_rounds": 2, "deck": LONG_NAMES}, ()),
        ({"series": 5}, (12, 13, 15, 30, 33)),  # with cards face down, at once, and after a move
    ],
    ids=["lone", "series", "truncated", "forfeits"],
)
def test_transitions_are_what_pettingzoo_agents_met(path, players, rng, settings, forfeits):
    env = record_games(clans_v1.env(players, illegal_action="forfeit", **settings), path)
    rows = []
    for seed in range(2):
        env.reset(seed=seed)
        rows += [row | {"episodes": seed} for row in meet(env, rng, forfeits)]
    transitions, moves = to_transitions(path, env_version=1), to_arrays(path, env_version=1)
    assert_holds(transitions, rows)
    assert len(moves) == 7
    for name, array in moves._asdict().items():
        np.testing.assert_array_equal(getattr(transitions, name), array)
    old = to_transitions(path, env_version=0).next_observations
    np.testing.assert_array_equal(old, transitions.next_observations[:, : old.shape[1]])


def test_transitions_are_what_the_gymnasium_learner_met(path, rng):
    env, rows = record_games(gymnasium.make("clans_env:Clans-v1", series=3), path), []
    for seed in range(3):
        (seen, info), ended = env.reset(seed=seed), False
        while not ended:
            row = {"observations": seen}
            seen, reward, ended, _, info = env.step(random_action(info["action_mask"], rng))
            rows.append(row | {"rewards": reward, "next_observations": seen, "terminated": ended})
    assert_holds(to_transitions(path, player="learner", env_version=1), rows)


def mid_series(rng):
    """The second game of a series, whose first was forfeited with cards face down."""
    first = played(2, moves=7)
    first.forfeit()
    game = next_game(first, 1)
    for _ in range(8):
        game.step(rng.choice(game.legal_actions()))
    return game


STARTS = {
    "position": lambda _: {"position": DATA / "position_v1.toml"},
    "game": lambda rng: {"game": mid_series(rng)},
    "resampled": lambda rng: {"game": played(2, moves=22).resample(0, rng)},
    "resampled in a series": lambda rng: {"game": mid_series(rng).resample(0, rng)},
}


@pytest.mark.parametrize("series", [1, 2])
@pytest.mark.parametrize("start", STARTS)
def test_a_game_that_was_not_dealt_is_recorded_as_it_was_seen(path, rng, start, series):
    env = record_games(clans_v1.env(2, series=series), path)
    env.reset(seed=0, options=STARTS[start](rng))
    seen = [row["observations"] for row in meet(env, rng)]
    made_before = 8 * (start == "game")
    np.testing.assert_array_equal(to_arrays(path, env_version=1).observations[made_before:], seen)


class Witness:
    env_version = 1

    def __init__(self):
        self.seen = []

    def act(self, observations, masks, rng):
        self.seen += map(bytes, observations)
        return load_policy("random").act(observations, masks, rng)


def seen_by(path, name):
    return list(map(bytes, to_arrays(path, player=name, env_version=1).observations))


def test_the_arena_records_its_series(path):
    witness = Witness()
    mixed_table({"w": witness, "a": "random", "b": "counter"}, games=18, series=3, record=path)
    recorded = seen_by(path, "w")
    assert sorted(recorded) == sorted(witness.seen[-len(recorded) :])  # after its fingerprint
    assert np.bincount(to_transitions(path).episodes).size == 6


def test_rematches_are_recorded_as_a_series_however_late(path):
    witness, records = Witness(), []
    session = Session(Game(2, seed=0, max_rounds=2), "AB", {1: witness}, load_policy("random"), 0)
    for _ in range(3):
        finish(session)
        records.append(session.record)
        session.rematch()
    with RecordWriter(path) as writer:
        for record in records:
            writer.write(**vars(record))
    assert seen_by(path, "B") == witness.seen
    transitions = to_transitions(path, player="B")
    assert np.flatnonzero(transitions.terminated | transitions.truncated) == [len(witness.seen) - 1]


@pytest.fixture
def lines(path, rng):
    """Two series of three games."""
    env = record_games(clans_v1.env(2, series=3), path)
    for seed in range(2):
        env.reset(seed=seed)
        play_aec(env, rng)
    return path.read_text().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("kept", "episodes", "cut"),
    [
        ([0, 3, 1, 4, 5, 2], [0, 1, 0, 1, 1, 0], []),
        ([0, 2, 4, 5], [0, 1, 2, 2], [0]),
        ([0, 4], [0, 1], [0, 4]),
        ([2, 1, 0], [0, 1, 2], [1, 0]),
    ],
    ids=["interleaved", "filtered", "spliced", "reversed"],
)
def test_lines_give_the_same_rows_whatever_is_around_them(path, lines, kept, episodes, cut):
    whole = asdict(to_transitions(path, env_version=1))
    path.write_text("".join(lines[game] for game in kept).replace("berry", "fig", 1))
    some = asdict(to_transitions(path, env_version=1))
    for place, game in enumerate(kept):
        here, there = some["games"] == place, whole["games"] == game
        stops = (some["moves_left"][here] == 0) & (game in cut)
        assert set(some["episodes"][here]) == {episodes[place]}
        np.testing.assert_array_equal(some["truncated"][here], stops)
        for name in whole.keys() - {"games", "episodes", "truncated"}:
            sure = ~stops if name.startswith("next") else slice(None)
            np.testing.assert_array_equal(some[name][here][sure], whole[name][there][sure])


def test_an_unfinished_game_is_truncated_and_a_hinted_move_is_still_what_came_next():
    transitions = to_transitions(DATA / "records_v1.jsonl", unfinished=True)
    last = (transitions.games == 3) & (transitions.moves_left == 0)
    assert last.any() and transitions.truncated[last].all() and not transitions.rewards[last].any()
    hinted, unhinted = (
        to_transitions(DATA / "records_v3.jsonl", player="human", hinted=each).next_observations
        for each in (True, False)
    )
    np.testing.assert_array_equal(np.delete(hinted, 1, axis=0), unhinted)
    assert to_transitions([]).hidden_cards.shape == (0, 5, 4)


def test_version_4_still_loads_and_is_what_we_write(path):
    records = list(read_records(FIXTURE))
    assert records[0].game.ending == Ending.FORFEIT
    with RecordWriter(path) as writer:
        for record in records:
            writer.write(**vars(record))
    assert path.read_text() == FIXTURE.read_text()
    expected = np.load(FIXTURE.with_name("records_v4_observations.npz"))["observations"]
    np.testing.assert_array_equal(to_arrays(FIXTURE, env_version=1).observations, expected)
    assert set(decode_observation(expected).game) == {1, 2, 3}


DAMAGE = {
    "has no series": lambda line: (line.pop("series"), line.pop("checksum")),
    "checksum": lambda line: line["series"].update(games=4),
    "game must be a whole number from 1 to 3": lambda line: line["series"].update(game=4),
    "lacks 'last_round'": lambda line: line["series"].pop("last_round"),
    "Did you mean 'dealt'": lambda line: line["series"]["last_round"].update(delt=[]),
    "dealt has a list of 1 items": lambda line: line["series"]["last_round"].update(dealt=[1]),
    "first_player must be .* 0 to 2": lambda line: line["series"]["last_round"].update(
        first_player=200
    ),
    "cards must be a list": lambda line: line["series"]["last_round"].update(cards=[1, 2, 3]),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_series_is_refused(path, cause):
    DAMAGE[cause](line := json.loads(FIXTURE.read_text().splitlines()[1]))
    path.write_text(json.dumps(line))
    with pytest.raises(ValueError, match=f"line 1: .*{cause}"):
        to_arrays(path)
