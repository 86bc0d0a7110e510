import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

from clans_env import Ending, Game, clans_v0
from clans_env.records import HumanMove, RecordWriter, read_records, record_games, to_arrays
from tests.games import LONG_NAMES, played
from tests.helpers import as_version_4

FIXTURE = Path(__file__).parents[1] / "data/records_v1.jsonl"
CLEAN = FIXTURE.read_text("utf-8")
LINES = CLEAN.splitlines(keepends=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def essence(game):
    return game.actions, game.events, game.view(all_seeing=True)


def contents(path):
    return [(essence(record.game), record.players) for record in read_records(path)]


def write(path, *games):
    with RecordWriter(path) as writer:
        for game in games:
            writer.write(game)


def test_every_kind_of_game_comes_back_as_it_was(path, players):
    forfeited = played(players, moves=9)
    forfeited.forfeit()
    games = [played(players, 1), played(players, 2, deck=LONG_NAMES, max_rounds=1), forfeited]
    games += [played(players, 3, moves=7), Game(players, seed=4)]
    write(path, *games)
    assert contents(path) == [(essence(game), None) for game in games]


def test_version_1_still_loads_and_is_written_in_the_newest(path):
    records = list(read_records(FIXTURE))
    endings = [Ending.COLLECTION, Ending.TRUNCATION, Ending.FORFEIT, None]
    assert [record.game.ending for record in records] == endings
    assert records[0].players == ("Zoé", "counter")
    with RecordWriter(path) as writer:
        for record in records:
            writer.write(record.game, record.players)
    assert path.read_text() == as_version_4(FIXTURE)


def test_version_3_keeps_how_people_moved(path):
    fixture = FIXTURE.with_name("records_v3.jsonl")
    (record,) = read_records(fixture)
    assert record.human_moves[:2] == (HumanMove(0, 4.25, False), HumanMove(1, 1.5, True))
    with RecordWriter(path) as writer:
        with pytest.raises(ValueError, match="must list HumanMove"):
            writer.write(record.game, human_moves=[(0, 1.0, False)])
        writer.write(record.game, record.players, record.human_moves)
    assert path.read_text() == as_version_4(fixture)
    first, _, *rest = to_arrays(path, player="human").actions.tolist()
    assert to_arrays(path, player="human", hinted=False).actions.tolist() == [first, *rest]


def test_version_4_marks_a_time_as_unknown(path):
    fixture = FIXTURE.with_name("records_v4_unknown_time.jsonl")
    (record,) = read_records(fixture)
    assert record.human_moves[:2] == (HumanMove(0, None, False), HumanMove(1, 1.5, True))
    with RecordWriter(path) as writer:
        writer.write(**vars(record))
    assert path.read_text() == as_version_4(fixture)


SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "joined files": b"".join(line.encode("utf-8-sig") for line in LINES),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "blank lines": f"\n{CLEAN}".replace("\n", "\n \n").encode(),
    "no last newline": CLEAN.strip().encode(),
    "plain accents": CLEAN.replace(r"\u00e9", "e\u0301").encode(),
    "capitals": re.sub(r'"\w+":|forfeit|clans-record', lambda m: m[0].upper(), CLEAN).encode(),
    "decimal points": re.sub(r"(\d)([],])", r"\1.0\2", CLEAN).encode(),
    "no checksums": re.sub(r',"checksum":"\w+"', "", CLEAN).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_records_read_the_same_however_they_were_saved(path, form):
    path.write_bytes(SAVED[form])
    assert contents(path) == contents(FIXTURE)


def edited(*keys, to):
    record = inner = json.loads(LINES[0])
    for key in keys[:-1]:
        inner = inner[key]
    inner[keys[-1]] = to(inner[keys[-1]]) if callable(to) else to
    return json.dumps(record)


def timed(*changes):
    moves = [{"move": 0, "seconds": 1.5, "hint": False} | change for change in changes]
    return json.dumps(json.loads(LINES[0]) | {"version": 3, "human_moves": moves})


DAMAGE = {
    "each once .* the index 0": timed({}, {}),
    "the index 99": timed({"move": 99}),
    "seconds of at least 0": timed({"seconds": -1}),
    "not nan": timed({"seconds": float("nan")}),
    "true or false": timed({"hint": "no"}),
    "version 5.*Upgrade": edited("version", to=5),
    "Move 1 is illegal": edited("actions", 0, to=207),
    "Move 2 is illegal": edited("actions", 1, to=True),
    "game is over": edited("actions", to=lambda actions: [*actions, 0]),
    "gives ending": edited("actions", to=lambda actions: actions[:-1]),
    "gives winners": edited("result", "winners", to=lambda winners: [1 - winners[0]]),
    "gives deck_order": edited("chance", "deck_order", to=lambda order: [*order, order[-1]]),
    "checksum": edited("rules", "max_rounds", to=49),
    "num_players must be": edited("rules", "num_players", to=9),
    "players must be 2 names": edited("players", to=[1, 2]),
    "The deck must have": edited("rules", "deck", to=[]),
    "printable": edited("rules", "deck", "names", 0, to="\x1b[2J"),
    "'version' twice": LINES[0].strip().replace("{", '{"version":1,', 1),
    "not a game record": "[1]",
    "not JSON": LINES[0][:99],
    "nests more than 10": "[" * 100_000,
    "nests more than 10 levels": "[" * 12 + "]" * 12,
    "2,000,000 characters": "1" * 2_000_001,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named_with_its_line(path, cause):
    path.write_text(f"{LINES[1]}\n{DAMAGE[cause]}\n{LINES[2]}")
    with pytest.raises(ValueError, match=f"line 3: .*{cause}") as caught:
        contents(path)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("whole", [0, 2])
@pytest.mark.parametrize("kept", [1, 30, 300, -2])
def test_a_cut_off_file_yields_its_whole_games(path, whole, kept):
    path.write_text("".join(LINES[:whole]) + LINES[whole][:kept])
    with pytest.warns(UserWarning, match=f"line {whole + 1}: .*middle of a game"):
        assert contents(path) == contents(FIXTURE)[:whole]


@pytest.mark.parametrize("form", ["bom", "crlf", "no last newline"])
def test_games_are_added_to_those_in_a_file(path, form):
    path.write_bytes(SAVED[form])
    write(path, game := played())
    assert contents(path) == [*contents(FIXTURE), (essence(game), None)]


@pytest.mark.parametrize("content", [b"my notes\n", CLEAN[:-9].encode(), SAVED["utf-16"]], ids=len)
def test_other_files_are_left_alone(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="Cannot add games"):
        RecordWriter(path)
    assert path.read_bytes() == content


def test_a_game_is_on_disk_before_the_writer_closes(path):
    with RecordWriter(path) as writer:
        writer.write(played())
        with pytest.raises(ValueError, match="3 names"):
            writer.write(played(), ["one"])
        assert len(contents(path)) == 1


def test_a_game_interrupted_inside_a_step_is_still_readable(path):
    game = played(moves=1)
    game._history.append((game._phase, game.legal_actions()[0]))  # as if Ctrl-C came next
    game._states["backpacks"] += 1
    write(path, game)
    assert len(next(read_records(path)).game.actions) == 2


def test_arrays_hold_what_pettingzoo_agents_met(path, players, rng):
    env, met, paid = record_games(clans_v0.env(num_players=players), path), [], {}
    for game in range(2):
        env.reset(seed=game)
        for agent in env.agent_iter():
            seen, reward, ended, stopped, _ = env.last()
            action, seat = None, env.possible_agents.index(agent)
            if ended or stopped:
                paid[game, seat] = reward
            else:
                action = rng.choice(seen["action_mask"].nonzero()[0])
                met.append((seen["observation"], seen["action_mask"], action, game, seat))
            env.step(action)
    env.close()
    moves = to_arrays(path, discount=0.5, env_version=0)
    stored = moves.observations, moves.action_masks, moves.actions, moves.games, moves.seats
    for actual, expected in zip(stored, zip(*met, strict=True), strict=True):
        np.testing.assert_array_equal(actual, expected)
    movers = [turn[3:] for turn in met]
    left = [movers[row + 1 :].count(mover) for row, mover in enumerate(movers)]
    assert moves.moves_left.tolist() == left
    returns = [paid[mover] * 0.5**later for mover, later in zip(movers, left, strict=True)]
    np.testing.assert_allclose(moves.returns, returns, rtol=1e-6)


def test_the_gymnasium_learner_is_named_in_whichever_seat(path, rng):
    env, met, seats = record_games(gymnasium.make("clans_env:Clans-v1"), path), [], set()
    for seed in range(8):
        observation, _ = env.reset(seed=seed)
        seats.add(env.unwrapped.seat)
        while not env.unwrapped.game.is_over:
            met.append(observation)
            observation, *_ = env.step(rng.choice(env.action_masks().nonzero()[0]))
    env.close()
    assert len(seats) == 3
    np.testing.assert_array_equal(to_arrays(path, player="Learner").observations, met)


@pytest.mark.filterwarnings("ignore:An illegal action")
def test_forfeits_and_abandoned_games_are_recorded_once(path):
    env = record_games(gymnasium.make("clans_env:Clans-v0"), path)
    for seed, step in enumerate([None, "legal", "illegal", "legal"]):
        env.reset(seed=seed)
        if step:
            env.step(env.action_masks().argmax() if step == "legal" else 207)
    env.close()
    env.close()
    assert [record.game.ending for record in read_records(path)] == [None, Ending.FORFEIT, None]


@pytest.mark.filterwarnings("ignore")
def test_recorded_environments_still_conform(path):
    api_test(record_games(clans_v0.env(), path), num_cycles=50)
    check_env(record_games(gymnasium.make("clans_env:Clans-v0"), path), skip_render_check=True)
    assert len(contents(path)) > 2


def test_vector_environments_are_refused(path):
    with pytest.raises(ValueError, match="keep no history"):
        record_games(gymnasium.make_vec("clans_env:Clans-v0", num_envs=2), path)
    assert not path.exists()


def test_unfinished_games_have_no_returns():
    assert set(to_arrays(FIXTURE).games) == {0, 1, 2}
    moves = to_arrays(read_records(FIXTURE), unfinished=True)
    assert set(moves.games[np.isnan(moves.returns)]) == {3}


def test_no_games_give_empty_arrays():
    assert to_arrays([]).action_masks.shape == (0, 208)


@pytest.mark.parametrize(
    ("options", "message"), [({"discount": 2}, "discount"), ({"player": "x"}, "No player")]
)
def test_bad_array_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        to_arrays(FIXTURE, **options)
