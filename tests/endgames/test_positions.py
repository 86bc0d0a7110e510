"""Users' own positions, at any player count: their size, their limit and the command."""

import json
from pathlib import Path

import numpy as np
import pytest

from clans_env import Deck, Game, endgames
from clans_env.cli import main
from clans_env.endgames import measure, tables, tree
from clans_env.endgames.catalog import last_round
from clans_env.game.openings import rules_of
from tests.endgames.test_endgames import UniformV1, ends, uniform
from tests.endgames.test_rounds import Diarist


def position(*cards, players=None, backpacks=6, **more):
    """Each player holds a pair, which one row would make a set."""
    players = players or len(cards)
    clans = [{"cards": each.split()} for each in cards]
    for seat, clan in enumerate(clans[:players]):
        clan |= {"backpacks": backpacks + seat % 2, "collection": [seat % 4] * 2}
    return {"players": players, "rows": [[0], [1], [2], [3]], "clan": clans, **more}


POSITIONS = {
    "virtual": position("_ 2 3 (4)", "5 _ 1 2", "? 1 (2) 3", players=2, backpacks=7),
    "one placed": position("? [1] 3 5", "4 _ 1 2", "(1) (2) (3) (4)", players=2, backpacks=7),
    "three": position("_ 2 3 (4)", "3 _ 1 2", "(1) _ 2 5"),
    "forced": position("? ? 1 2", "(3) 1 2 4", "1 2 ? 3", first_player=0),
    "four": position("? 2 3 4", "2 ? 1 5", "1 3 4 2", "2 (1) 5 ?"),
    "five": position("? 2 3 4", "2 ? 1 5", "1 3 4 2", "2 (1) 5 3", "5 4 (2) 1"),
}


def toml_of(described):
    def lines(table):
        return [f"{key} = {json.dumps(each)}" for key, each in table.items() if key != "clan"]

    clans = [line for clan in described["clan"] for line in ["[[clan]]", *lines(clan)]]
    return "\n".join(lines(described) + clans)


class Quirky(UniformV1):
    """Its odds depend on every number that it sees, and some are 0."""

    def probabilities(self, observations, action_masks):
        seen = observations @ np.arange(observations.shape[1]) ** 2 % 1009
        odds = ((seen[:, None] + 1) * np.arange(208) % 1013 % 4) ** 3
        return uniform(action_masks * odds + ends(action_masks)[0])


def test_a_name_a_file_and_a_mapping_give_one_figure(tmp_path):
    named = Path(endgames.__file__).parents[1] / "game/catalog/tell-v0.toml"
    mapping = endgames.new_game("tell-v0", 0).chance["position"]
    (path := tmp_path / "mine.toml").write_text(toml_of(POSITIONS["three"]))
    found = endgames.exploitability("champion", ["tell-v0", named, str(path), POSITIONS["three"]])
    assert list(found)[:3] == ["tell-v0", str(named), str(path)]
    by_name, by_file, mine, mapped = found.values()
    assert by_name == by_file and mine == mapped
    assert mine.nash_conv == sum(mine.best_responses) == pytest.approx(3 * mine.mean)
    # That mapping has the cards that were dealt, so a response knows them.
    (known,) = endgames.exploitability("champion", mapping).values()
    assert known != by_name


def test_a_position_is_read_with_its_deck():
    deck, tie = Deck(list("abcd"), [6] * 4, [4, 3, 2, 1]), POSITIONS["three"]
    usual, other = (endgames.exploitability(Quirky(), tie, deck=each) for each in (None, deck))
    assert [*usual.values()] != [*other.values()]


@pytest.mark.parametrize("policy", [Quirky(), Diarist()], ids=["no memory", "memory"])
def test_the_size_of_the_parts_changes_nothing(policy, monkeypatch):
    def found():
        measure._tree.cache_clear()
        (result,) = endgames.exploitability(policy, POSITIONS["four"], samples=2).values()
        return result.best_responses

    whole = found()
    for module, name in (tree, "AT_ONCE"), (tables, "_AT_ONCE"):
        monkeypatch.setattr(module, name, 7)
    assert found() == pytest.approx(whole, abs=1e-12)


class Unasked(UniformV1):
    def probabilities(self, observations, action_masks):
        raise AssertionError("It was asked before every game was checked.")


@pytest.mark.parametrize(
    ("large", "count"),
    [
        (position("_ _ _ 1", "_ _ _ 1", "1 2 3 4", players=2), "37,313,954"),
        ({"players": 2, "rows": [[0], [1], [2], [3]], "extra": 0}, "over 1,000,000,000"),
        ({"players": 5, "rows": [[0], [1], [2], [3]]}, "over 1,000,000,000"),
    ],
)
def test_a_large_game_is_refused_with_its_count(large, count):
    with pytest.raises(ValueError, match=f"has {count} information states, and the limit is 15,"):
        endgames.exploitability(Unasked(), ["duel-v0", large])


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_even_the_shortest_round_with_all_cards_to_place_is_past_counting(players):
    clans = [{"backpacks": 7 + (players == 2)}] * players
    start = last_round({"players": players, "rows": [[0], [1], [2], [3]], "clan": clans})
    assert tables.count_states(start.new_state()) == tables.MOST_COUNTED


def test_a_round_that_nobody_can_win_says_so():
    poor = position("? 1 2 3", "? 1 2 3", "1 2 3 4", players=2)
    poor["clan"] = [{"cards": each["cards"]} for each in poor["clan"]]
    with pytest.warns(UserWarning, match="Nobody can win"):
        assert [each.mean for each in endgames.exploitability("champion", poor).values()] == [0]


def test_training_measures_only_a_last_round_that_is_quick_beside_it(monkeypatch):
    three, rounds = POSITIONS["three"], Game(position=POSITIONS["three"]).round
    exact = measure.while_training("champion", rules_of(None, None, rounds, three), 1)
    assert [exact] == [*endgames.exploitability("champion", three).values()]
    for rules in rules_of(None, None, rounds + 1, three), rules_of(2, None, 1, None):
        assert measure.while_training(Unasked(), rules, 10**9) is None
    assert measure.while_training(Unasked(), last_round("war-v0"), 100_000) is None
    with pytest.raises(AssertionError, match="It was asked"):
        measure.while_training(Unasked(), last_round("war-v0"), 1_000_000)


def test_the_command_prints_the_figure(tmp_path, capsys):
    (path := tmp_path / "mine.toml").write_text(toml_of(POSITIONS["three"]))
    found = endgames.exploitability("champion", path)[str(path)]
    assert main(["exploit", "mine=champion", "--position", str(path)]) == 0
    said = capsys.readouterr().out
    assert f"of mine on {path} is {found.mean:.3f} (exact)" in said
    assert f"NashConv is {found.nash_conv:.3f}" in said
    sampled = endgames.exploitability("counter", "tell-v0", samples=9, seed=2)["tell-v0"]
    line = "exploit counter --position tell-v0 --samples 9 --seed 2 --games 5"
    with pytest.warns(UserWarning, match="--games has no effect with --position"):
        assert main(line.split()) == 0
    assert capsys.readouterr().out.endswith(f"is {sampled}.\n")
