"""Policies with memory, wherever one can sit."""

import copy
import io
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from clans_env import (
    Game,
    IllegalActionError,
    OpponentPool,
    Seat,
    clans_v1,
    decode_observation,
    load_policy,
)
from clans_env.agents import Beliefs, BeliefSearch, TextPolicy
from clans_env.cli import main
from clans_env.play.advice import Adviser
from tests.helpers import random_actions


class Diarist:
    """Counts its placements, and fails unless that count fits the game and round that it sees."""

    env_version = 1

    def __init__(self):
        self.most = self.games = 0

    def initial_memory(self, count):
        return np.zeros((count, 3), np.int16)  # placements in all, in this game, and the game

    def step(self, observations, action_masks, memory, rng):
        seen = decode_observation(observations)
        assert ((seen.game == memory[:, 2]) | (seen.game == memory[:, 2] + 1)).all()
        memory[seen.game != memory[:, 2], 1] = 0
        memory[:, :2] += seen.phase[:, 1:2]
        memory[:, 2] = seen.game
        assert np.array_equal(memory[:, 1], seen.round @ [1000, 100, 10, 1] - seen.phase[:, 0])
        self.most, self.games = max(self.most, memory[:, 0].max()), max(self.games, seen.game.max())
        return random_actions(action_masks, rng), memory


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize(("version", "series"), [(0, 1), (1, 1), (1, 3)])
def test_each_seat_has_its_own_memory_for_one_episode(version, series, mode, rng):
    diarist = Diarist()
    pool = OpponentPool([diarist, "counter"], [3, 1])
    envs = gymnasium.make_vec(
        f"Clans-v{version}", 4, mode, num_players=4, opponents=pool, series=series
    )
    episodes = 0
    for seed in (0, [1, 2, 3, 4]):
        _, info = envs.reset(seed=seed)
        for _ in range(100):
            _, _, over, _, info = envs.step(random_actions(info["action_mask"], rng))
            episodes += over.sum()
    assert episodes >= 8 and diarist.games == series and diarist.most > 2 * series


def test_a_seat_remembers_until_it_is_reset():
    env, diarist = clans_v1.env(2, series=2), Diarist()
    seats = {"player_0": Seat(diarist, seed=0), "player_1": Seat("champion", seed=0)}

    def play():
        env.reset(seed=0)
        for agent in env.agent_iter():
            seen, _, over, _, _ = env.last()
            env.step(
                None
                if over
                else seats[agent].act(seen["observation"].astype("f4"), seen["action_mask"])
            )

    play()
    assert diarist.games == 2
    with pytest.raises(AssertionError):
        play()
    seats["player_0"].reset()
    play()


def test_a_seats_seed_decides_its_moves():
    game = Game(seed=0, first_player=0)
    game.step(0)
    unseeded = Seat("random")
    seats = Seat("random", 1), Seat("random", 1), copy.deepcopy(unseeded), unseeded
    moves = [tuple(seat.act(*game.observe(0)) for _ in range(9)) for seat in seats]
    assert moves[0] == moves[1] and len(set(moves)) == 3


def test_a_seat_says_what_it_needs():
    game = Game(first_player=0)
    with pytest.raises(ValueError, match="observations of version 1"):
        Seat(Diarist()).act(*game.observe(0, env_version=0))
    with pytest.raises(ValueError, match="another seat to move"):
        Seat("random").act(*game.observe(1))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda actions, memory: actions, "must return .actions, memory."),
        (lambda actions, memory: (actions, memory[:, :1]), "fits initial_memory"),
        (lambda actions, memory: (actions, memory + 0.5), "fits initial_memory"),
        (lambda actions, memory: (actions, memory.astype(int) + 2**20), "fits initial_memory"),
        (lambda actions, memory: (actions, None), "fits initial_memory"),
        (lambda actions, memory: (actions * 0 + 207, memory), "207"),
    ],
)
def test_a_bad_answer_is_blamed_on_the_policy(spoil, message):
    class Spoilt(Diarist):
        def step(self, *turn):
            return spoil(*super().step(*turn))

    with pytest.raises(IllegalActionError, match=f"Spoilt.*{message}"):
        (
            gymnasium.make("Clans-v0", opponents=Spoilt()).reset(
                seed=0, options={"first_player": 0}
            ),
            Seat(Spoilt()).act(*Game(first_player=0).observe(0, 1)),
        )


def test_an_unknown_version_is_refused_on_loading():
    diarist = Diarist()
    diarist.env_version = 2
    with pytest.raises(ValueError, match=r"Diarist.env_version must"):
        load_policy(diarist)


def test_probabilities_and_values_are_given_the_memory():
    class Sure(Diarist):
        def probabilities(self, observations, action_masks, memory):
            return np.eye(208)[4 + memory[:, 2]]

        def values(self, observations, memory):
            return memory[:, 2] / 4

    game, adviser = Game(first_player=0), Adviser(Sure(), seed=0)
    adviser.follow(game)
    game.step(0)
    assert (adviser.probs(game).argmax(), adviser.value(game)) == (5, 0.25)


def test_the_terminal_plays_hints_and_replays_with_memory(tmp_path, monkeypatch, capsys):
    name, record = f"{__name__}:Diarist", str(tmp_path / "games.jsonl")
    tries = [
        "hint",
        "0",
        "1 2 3 4",
        *(f"{c} {r} 1" for c in (1, 2) for r in range(4)),
        "1",
        "2",
        "3",
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(tries * 60)))
    assert main(["play", name, "--hint", name, "--seed", "0", "--record", record]) == 0
    assert main(["replay", record, "--policy", name, "--samples", "3"]) == 0
    out = capsys.readouterr().out
    assert "Round 2" in out and "<- played" in out and "You left" not in out


def test_every_method_that_takes_a_memory_refuses_a_wrong_one(rng):
    obs, masks = (np.stack([each] * 2) for each in Game(2, seed=0, first_player=0).observe(0, 1))
    reader, beliefs, search = load_policy("reader"), Beliefs("champion"), BeliefSearch("reader")
    recurrent = load_policy(Path(__file__).parents[1] / "data" / "weights_v1_recurrent.npz")
    calls = {
        each: [
            lambda memory, each=each: each.step(obs, masks, memory, rng),
            lambda memory, each=each: each.probabilities(obs, masks, memory),
            lambda memory, each=each: each.values(obs, memory),
        ]
        for each in (reader, recurrent)
    }
    calls[reader].append(lambda memory: reader.beliefs(obs, memory))
    calls[beliefs] = [lambda memory: beliefs.update(obs, memory, rng)]
    calls[search] = [lambda memory: search.step(obs, masks, memory, rng)]
    calls[text := TextPolicy(str)] = [lambda memory: text.step(obs, masks, memory, rng)]
    for owner, own_calls in calls.items():
        own = owner.initial_memory(2)
        others = [each.initial_memory(2) for each in calls if each is not owner]
        for wrong in [*others, own[:1], own[0], np.full(own.shape, "x"), [[0], []], "reader", 0]:
            for call in own_calls:
                with pytest.raises(ValueError, match=r"like this object's initial_memory\(2\)"):
                    call(wrong)
    for wrong in [None, np.zeros(2), search.initial_memory(2)]:
        for call in (beliefs.cards, beliefs.placements):
            with pytest.raises(ValueError, match="initial_memory"):
                call(wrong)
