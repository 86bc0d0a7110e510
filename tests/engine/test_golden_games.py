"""Complete games from a separate implementation of the rules."""

import json
from pathlib import Path

import pytest

from clans_env import clans_v0

LINES = (Path(__file__).parents[1] / "data" / "golden_games.jsonl").read_text().splitlines()


@pytest.mark.parametrize("number", range(72))
def test_golden_game_replays_exactly(number):
    golden = json.loads(LINES[number])
    env = clans_v0.env(num_players=golden["num_players"], max_rounds=golden["max_rounds"])
    env.reset(seed=number, options=golden["options"])
    for seat, legal, action in golden["steps"]:
        assert env.agent_selection == f"player_{seat}"
        assert env.last()[0]["action_mask"].sum() == legal
        env.step(action)

    view = env.game.view()
    assert view.round == golden["rounds"]
    assert list(view.backpacks) == golden["backpacks"]
    assert [list(pile) for pile in view.collections] == golden["collections"]
    assert list(view.winners) == golden["winners"]
    assert set(env.terminations.values()) == {bool(golden["winners"])}
    assert set(env.truncations.values()) == {not golden["winners"]}
