import pytest

from clans_env import Game, Place
from clans_env.records import Record
from tests.games import played


def placed(values):
    game = played(moves=1, first_player=0)
    game.step(Place(values))
    return game


def test_secrets_are_printed_only_on_request():
    games = placed([1, 2, 3, 4]), placed([5, 4, 3, 2])
    for one, other in (games, [Record(game, None) for game in games]):
        assert repr(one) == repr(other)
        assert str(one) == str(other) == f"{one:public}" and "Row 3" in str(one)
        assert f"{one:1}" == f"{other:1}" != str(one)
        assert f"{one:0}" != f"{other:0}" and f"{one:all}" != f"{other:all}"
    with pytest.raises(ValueError, match="a seat from 0 to 2"):
        format(games[0], "3")


def test_a_game_says_where_it_stands(rng):
    game = Game(2, seed=0, first_player=1)
    assert repr(game) == "<Game: 2 players, round 1, extra, clan 1 to move>"
    assert str(game.resample(0, rng)) == str(game)
    game.forfeit()
    assert repr(game) == "<Game: 2 players, round 1, ended by forfeit, winners [0]>"
    assert str(game).startswith("Clan 1 forfeited, so clan 0 won.")


def test_a_record_names_its_players_as_text():
    game = played(2)
    text = str(Record(game, ("Zoë", "\x1b[2J")))
    assert text == f"Clan 0 is Zoë. Clan 1 is \\x1b[2J.\n{game}"
