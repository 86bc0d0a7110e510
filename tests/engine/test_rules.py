"""A scripted game for each rule, in the order of docs/rules.md."""

import pytest

from clans_env import (
    AddExtra,
    Card,
    Deck,
    Ending,
    Game,
    Guess,
    Phase,
    Place,
    Reveal,
    Status,
    decode_action,
    events,
)
from tests.helpers import face_down, lay_out, play_round, turn_up

LEVEL = [1, 2, 3, 4]  # when every clan lays this, every row is tied
HIGH_ON_0 = [5, 2, 3, 4]  # against two LEVELs, takes row 0 and nothing else
HIGH_ON_1 = [1, 5, 3, 4]
HIGH_ON_2 = [1, 2, 5, 4]


def new_game(players=3, first_player=0, **script):
    return Game(players, seed=0, first_player=first_player, **script)


def kinds(pile):
    """Turn counts by type into a list of treasures."""
    return [kind for kind, count in enumerate(pile) for _ in range(count)]


def rows(game):
    return [kinds(pile) for pile in game.view().rows]


def legal(game):
    return [decode_action(action) for action in game.legal_actions()]


def resolved(game):
    return [event for event in game.events if isinstance(event, events.RowResolved)]


def test_a1_the_deck_is_six_of_six_types_with_one_to_six_paws():
    assert new_game().deck.counts == (6,) * 6
    assert new_game().deck.paws == (1, 2, 3, 4, 5, 6)


# 1. Treasures


def test_each_row_gets_a_treasure_in_order():
    assert rows(new_game(deck_order=[3, 1, 4, 0])) == [[3], [1], [4], [0]]


@pytest.mark.parametrize(("players", "extras"), [(2, 1), (3, 1), (4, 2), (5, 3)])
def test_the_first_player_adds_the_extras(players, extras):
    game = new_game(players, first_player=1)
    for row in range(extras):
        assert (game.phase, game.to_move) == (Phase.EXTRA, 1)
        game.step(AddExtra(row))
    assert game.phase == Phase.PLACEMENT


def test_no_row_gets_two_extras():
    game = new_game(5)
    game.step(AddExtra(2))
    game.step(AddExtra(0))
    assert legal(game) == [AddExtra(1), AddExtra(3)]


def test_a2_each_extra_is_seen_before_its_row_is_chosen():
    game = new_game(4, deck_order=[0, 0, 0, 0, 5, 2])
    assert game.view().extra == 5
    game.step(AddExtra(3))
    assert game.view().extra == 2
    game.step(AddExtra(1))
    assert rows(game) == [[0], [0, 2], [0], [0, 5]]


def test_a3_a_short_deck_deals_what_it_has_and_play_goes_on():
    game = new_game(deck=Deck(["bone"], [7], [1]))
    play_round(game, [LEVEL] * 3, extras=[3])
    assert rows(game) == [[0, 0], [0, 0], [0], [0, 0]]
    assert game.phase == Phase.PLACEMENT
    play_round(game, [LEVEL] * 3)
    assert (game.round, game.phase, game.view().cards_left) == (3, Phase.PLACEMENT, 0)


def test_a3_the_deck_may_run_out_among_the_extras():
    game = new_game(5, deck=Deck(["bone"], [5], [1]))
    game.step(AddExtra(0))
    assert game.phase == Phase.PLACEMENT


# 2. Placement


def test_players_place_leftwards_and_face_down():
    game = new_game(first_player=2)
    game.step(AddExtra(0))
    for seat in (2, 0, 1):
        assert (game.to_move, len(legal(game))) == (seat, 120)
        game.step(Place([5, 1, 2, 4]))
        assert [card.value for card in game.view(seat).cards[seat]] == [5, 1, 2, 4]
        assert set(game.view((seat + 1) % 3).cards[seat]) == {Card(Status.FACE_DOWN, None)}


# 3. Guessing


@pytest.fixture
def guessing():
    game = new_game()
    lay_out(game, [LEVEL, HIGH_ON_0, HIGH_ON_1])
    return game


def test_a4_guessing_goes_leftwards_from_the_first_player():
    game = new_game(4, first_player=2)
    lay_out(game, [LEVEL] * 4)
    for seat in (2, 3, 0, 1, 2):
        assert game.to_move == seat
        turn_up(game)


def test_a_hit_removes_the_card_and_earns_a_backpack_but_no_extra_turn(guessing):
    guessing.step(Guess(offset=1, row=0, value=5))
    assert guessing.view().cards[1][0] == Card(Status.TAKEN_BACK, 5)
    assert guessing.view().backpacks == (1, 0, 0)
    assert guessing.to_move == 1


def test_a_miss_leaves_the_card_face_up_for_good(guessing):
    guessing.step(Guess(offset=2, row=1, value=3))
    assert guessing.view().cards[2][1] == Card(Status.FACE_UP, 5)
    assert guessing.view().backpacks == (0, 0, 0)
    assert {move.row for move in legal(guessing) if move.offset == 1} == {0, 2, 3}


def test_a_value_that_is_certainly_wrong_may_be_named(guessing):
    guessing.step(Guess(offset=2, row=1, value=3))  # shows seat 2's 5
    assert Guess(offset=1, row=0, value=5) in legal(guessing)


def test_a5_own_cards_cannot_be_revealed_while_there_is_a_card_to_guess(guessing):
    assert {type(move) for move in legal(guessing)} == {Guess}


def test_a5_with_only_own_cards_left_one_must_be_revealed(guessing):
    # Everyone leaves seat 2's cards for last.
    for offset, row in [(1, 0), (2, 0), (1, 1), (1, 1), (2, 2), (1, 3), (1, 2)]:
        guessing.step(Guess(offset, row, 5 if row else 4))
    assert guessing.to_move == 1  # seat 0 has no hidden card left, yet it will move again
    guessing.step(Guess(1, 0, 4))
    guessing.step(Guess(2, 3, 5))
    assert guessing.to_move == 0
    guessing.step(Guess(2, 2, 5))
    guessing.step(Guess(1, 3, 5))

    assert (guessing.to_move, legal(guessing)) == (2, [Reveal(1)])
    guessing.step(Reveal(1))
    assert resolved(guessing)[1].cards[2] == Card(Status.FACE_UP, 5)
    assert resolved(guessing)[1].winner == 2
    assert guessing.view().backpacks == (0, 0, 0)


def test_every_turn_reveals_one_card(guessing):
    for left in range(12, 0, -1):
        assert len(face_down(guessing)) == left
        turn_up(guessing)
    assert guessing.round == 2


# 4. Resolution


@pytest.mark.parametrize(
    ("values", "winner"),
    [([3, 5, 3], 1), ([5, 5, 4, 4, 1], 4), ([5, 2, 5, 5], 1), ([4, 4, 2, 2], None)],
)
def test_the_highest_untied_explorer_takes_the_row(values, winner):
    game = new_game(len(values))
    play_round(game, [[(value + row - 1) % 5 + 1 for row in range(4)] for value in values])
    assert resolved(game)[0].winner == winner


def test_the_winner_takes_the_whole_row_and_unclaimed_rows_pile_up():
    game = new_game(deck_order=[0, 1, 2, 3, 4, 5, 5, 5, 5])
    play_round(game, [LEVEL, HIGH_ON_0, LEVEL], extras=[0])
    assert [kinds(pile) for pile in game.view().collections] == [[], [0, 4], []]
    assert rows(game) == [[5], [1, 5], [2, 5], [3, 5]]


def test_a_card_taken_back_neither_wins_nor_ties():
    game = new_game()
    play_round(game, [HIGH_ON_0, HIGH_ON_0, LEVEL], hit=lambda _, clan, row: (clan, row) == (1, 0))
    assert resolved(game)[0].cards[1] == Card(Status.TAKEN_BACK, 5)
    assert resolved(game)[0].winner == 0


def test_explorers_return_and_the_first_player_moves_left():
    game = new_game(first_player=2)
    play_round(game, [LEVEL] * 3)
    assert (game.round, game.view().first_player, game.to_move) == (2, 0, 0)
    assert {card for clan in game.view().cards for card in clan} == {Card(Status.UNPLACED, None)}


# Winning


@pytest.mark.parametrize(("players", "needed"), [(2, 9), (3, 8), (4, 8), (5, 8)])
def test_enough_backpacks_win_at_once(players, needed):
    game = new_game(players, virtual_placements=[LEVEL] * 2 if players == 2 else None)
    while not game.is_over:
        play_round(game, [LEVEL] * players, hit=lambda seat, clan, row: seat == 1)
    assert (game.ending, game.winners) == (Ending.BACKPACKS, (1,))
    assert game.view().backpacks[1] == needed


def test_a_winning_guess_at_the_last_card_leaves_the_round_unresolved():
    game = new_game()
    for _ in range(2):  # in the second round, seat 0 guesses last
        play_round(game, [LEVEL] * 3, hit=lambda seat, clan, row: seat == 0)
    assert (game.winners, face_down(game)) == ((0,), [])
    assert len(resolved(game)) == 4


def test_two_of_a_type_do_not_win():
    game = new_game(deck_order=[0, 1, 2, 3, 0])
    play_round(game, [HIGH_ON_0, LEVEL, LEVEL], extras=[0])
    assert game.view().collections[0][0] == 2
    assert not game.is_over


def showdown(piles, placements, deck=None):
    """Let treasures pile up, a column of `piles` a round, then play `placements` for them.

    `piles` lists what rows 0 to 3 receive, and last the extras, which go to row 3.
    """
    game = new_game(
        deck=deck, deck_order=[kind for deal in zip(*piles, strict=True) for kind in deal]
    )
    for _ in piles[0][1:]:
        play_round(game, [LEVEL] * 3, extras=[3])
    play_round(game, placements, extras=[3])
    assert game.ending == Ending.COLLECTION
    return game


# Seat 0 takes row 0, seat 1 takes row 1, seat 2 takes row 2, and row 3 is tied.
A_ROW_EACH = [HIGH_ON_0, HIGH_ON_1, HIGH_ON_2]
SPARE = [[2, 2, 3], [3, 3, 2], [2, 3, 4]]
TWINS = Deck(paws=[4, 4, 1, 2, 3, 5])  # types 0 and 1 are worth the same


def test_three_of_a_type_win():
    game = showdown([[0, 0, 0], [1, 1, 5], *SPARE], A_ROW_EACH)
    assert (game.winners, game.rewards) == ((0,), (1, -0.5, -0.5))


def test_the_larger_set_wins():
    piles = [[0, 0, 0, 0], [5, 5, 5, 1], [1, 1, 2, 2], [2, 2, 3, 3], [3, 3, 4, 4]]
    assert showdown(piles, A_ROW_EACH).winners == (0,)


def test_a6_of_equal_sets_the_one_with_more_paws_wins():
    assert showdown([[0, 0, 0], [1, 1, 1], *SPARE], A_ROW_EACH).winners == (1,)
    reverse = Deck(paws=[6, 5, 4, 3, 2, 1])
    assert showdown([[0, 0, 0], [1, 1, 1], *SPARE], A_ROW_EACH, reverse).winners == (0,)


def test_a6_a_players_best_set_is_the_one_with_more_paws():
    rows_0_and_2 = [[5, 2, 3, 4], [1, 5, 2, 4], [1, 3, 2, 4]]
    game = showdown([[0, 0, 0], [4, 4, 4], [5, 5, 5], [1, 1, 2], [2, 3, 3]], rows_0_and_2)
    assert kinds(game.view().collections[0]) == [0, 0, 0, 5, 5, 5]
    assert game.winners == (0,)


def test_with_equal_paws_more_treasures_win():
    rows_1_and_2 = [[5, 3, 2, 4], [1, 5, 3, 4], [1, 3, 2, 4]]
    assert showdown([[0, 0, 0], [1, 1, 1], *SPARE], rows_1_and_2, TWINS).winners == (1,)


def test_players_still_level_share_the_win():
    game = showdown([[0, 0, 0], [1, 1, 1], *SPARE], A_ROW_EACH, TWINS)
    assert (game.winners, game.rewards) == ((0, 1), (0.25, 0.25, -0.5))


def test_a7_a_game_with_no_winner_is_truncated():
    game = new_game(max_rounds=2)
    play_round(game, [LEVEL] * 3)
    assert not game.is_over
    play_round(game, [LEVEL] * 3)
    assert (game.ending, game.winners, game.rewards) == (Ending.TRUNCATION, (), (0, 0, 0))


def test_a7_a_win_in_the_last_round_counts():
    game = new_game(max_rounds=1, deck=Deck(["bone"], [9], [1]))
    play_round(game, [[5, 4, 3, 2], [4, 3, 2, 1], [4, 3, 2, 1]])
    assert (game.ending, game.winners) == (Ending.COLLECTION, (0,))


# Two players


def test_the_virtual_clan_discards_what_it_wins_and_cannot_win():
    game = new_game(2, deck=Deck(["bone"], [5], [1]), virtual_placements=[[5, 4, 3, 2]])
    play_round(game, [[4, 3, 2, 1]] * 2)
    assert (game.view().discards, game.view().cards_left) == ((5,), 0)
    assert rows(game) == [[], [], [], []]
    assert not game.is_over


def test_the_virtual_clan_ties_like_any_other():
    game = new_game(2, virtual_placements=[HIGH_ON_0])
    play_round(game, [HIGH_ON_0, LEVEL])
    assert resolved(game)[0].winner == 1


def test_the_virtual_clan_takes_no_turn_and_is_never_first():
    game = new_game(2, first_player=1)
    lay_out(game, [LEVEL] * 2)
    for seat in [1, 0] * 6:
        assert game.to_move == seat
        turn_up(game)
    assert game.view().first_player == 0


def test_a8_the_virtual_clan_lays_four_different_values_afresh_each_round():
    game = new_game(2, deck=Deck(["bone"], [1], [1]), max_rounds=6)
    while not game.is_over:
        play_round(game, [LEVEL] * 2)
    laid = game.chance["virtual_placements"]
    assert [len(set(values) & {1, 2, 3, 4, 5}) for values in laid] == [4] * 6
    assert len(set(map(tuple, laid))) > 1


@pytest.mark.parametrize("seat", [0, 1])
def test_a9_a_hit_on_the_virtual_clan_earns_a_backpack(seat):
    game = new_game(2, first_player=seat, virtual_placements=[HIGH_ON_0])
    lay_out(game, [LEVEL] * 2)
    game.step(Guess(offset=2, row=0, value=5))
    assert game.view().backpacks[seat] == 1
    assert game.view().cards[2][0] == Card(Status.TAKEN_BACK, 5)
