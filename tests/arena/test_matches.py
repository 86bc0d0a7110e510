import hashlib
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from clans_env import Deck, Ending, Game, Guess, OpponentPool, decode_action
from clans_env.arena import compare, cross_table, evaluate, mixed_table
from clans_env.arena.match import deal_seeds
from clans_env.arena.suites import SUITES
from clans_env.records import read_records
from tests.arena.bots import Wrapped
from tests.helpers import FirstLegal


def test_figures_agree_with_the_recorded_games(players, tmp_path):
    path = tmp_path / "games.jsonl"
    result = evaluate(
        "counter", "random", num_players=players, games=100, max_rounds=4, record=path
    )
    shares, endings, guesses, hits, rounds, moves = [], Counter(), 0, 0, 0, 0
    for index, record in enumerate(read_records(path)):
        game, seat = record.game, record.players.index("counter")
        assert seat == index % players
        deal = int(deal_seeds(0, players, index // players, index // players + 1)[0])
        again = Game(players, seed=deal, max_rounds=4)
        for action in game.actions:
            guesses += again.to_move == seat and isinstance(decode_action(action), Guess)
            again.step(action)
        assert again.chance == game.chance
        shares.append((seat in game.winners) / len(game.winners) if game.winners else 1 / players)
        endings[game.ending, "won"] += shares[-1]
        endings[game.ending, "lost"] += 1 - shares[-1]
        hits += game.view().backpacks[seat]
        rounds += game.round
        moves += len(game.actions)

    games = len(shares)
    assert (result.games, result.equal_share) == (games, 1 / players)
    assert 100 <= games < 100 + players
    assert result.deal_shares == pytest.approx(np.reshape(shares, (-1, players)).mean(axis=1))
    assert result.win_share == pytest.approx(np.mean(shares))
    assert result.guess_accuracy == hits / guesses
    assert (result.mean_rounds, result.mean_moves) == (rounds / games, moves / games)
    for ending in (Ending.BACKPACKS, Ending.COLLECTION):
        for side in ("won", "lost"):
            figure = getattr(result, f"{side}_by_{ending.name.lower()}")
            assert figure == pytest.approx(endings[ending, side] / games)
    cut = endings[Ending.TRUNCATION, "won"] + endings[Ending.TRUNCATION, "lost"]
    assert result.truncated == pytest.approx(cut / games)


def test_duplicate_deals_cancel_all_luck_between_equal_fixed_policies(players):
    result = evaluate(FirstLegal(), FirstLegal(), num_players=players, games=60)
    assert result.deal_shares == pytest.approx(1 / players)


def test_a_truncated_game_is_shared_equally(players):
    deck = Deck(["only"], [2], [1])
    result = evaluate("counter", "random", num_players=players, games=20, deck=deck, max_rounds=1)
    assert (result.truncated, result.win_share) == (1, pytest.approx(1 / players))


def test_the_seed_decides_everything():
    first, again, other = (evaluate("counter", "random", games=300, seed=s) for s in (1, 1, 2))
    assert first == again
    assert np.array_equal(first.deal_shares, again.deal_shares)
    assert not np.array_equal(first.deal_shares, other.deal_shares)


@pytest.mark.parametrize("name", ["random", "counter", "tactician"])
def test_a_built_in_policy_plays_as_it_would_for_a_user(name, players):
    own = evaluate(name, name, num_players=players, games=400)
    users = evaluate(Wrapped(name), Wrapped(name), num_players=players, games=400)
    assert np.array_equal(own.deal_shares, users.deal_shares)
    assert (own.guess_accuracy, own.mean_moves) == (users.guess_accuracy, users.mean_moves)


def test_a_policy_may_keep_and_spoil_its_arrays():
    class Vandal(Wrapped):
        kept = ()

        def act(self, observations, action_masks, rng):
            actions = super().act(observations, action_masks, rng)
            for array in (observations, action_masks, *self.kept):
                array[:] = 1
            self.kept = (observations, action_masks, actions)
            return actions

    spoiled, clean = (evaluate(bot, "random", games=90) for bot in (Vandal(), Wrapped()))
    assert np.array_equal(spoiled.deal_shares, clean.deal_shares)


def test_a_batch_never_holds_two_games_of_one_deal():
    class Measures(Wrapped):
        largest = 0

        def act(self, observations, action_masks, rng):
            self.largest = max(self.largest, len(observations))
            return super().act(observations, action_masks, rng)

    bot = Measures()
    evaluate(bot, bot, num_players=5, games=5)
    assert bot.largest == 1


def test_a_policys_generator_is_its_own_and_is_not_seeded_by_the_run():
    class Peeks(Wrapped):
        def act(self, observations, action_masks, rng):
            self.entropy = rng.bit_generator.seed_seq.entropy
            return super().act(observations, action_masks, rng)

    challenger, field = Peeks(), Peeks()
    evaluate(challenger, field, games=3, seed=5)
    assert challenger.entropy != field.entropy
    assert not {challenger.entropy % 2**64, field.entropy % 2**64} & {5, *deal_seeds(5, 3, 0, 9)}


def test_a_mixed_table_seats_everyone_everywhere_in_every_order(tmp_path):
    names = ["random", "counter", "tactician", "counter"]
    report = mixed_table(names, games=48, record=tmp_path / "games.jsonl")
    seatings = Counter(record.players for record in read_records(tmp_path / "games.jsonl"))
    assert (len(seatings), set(seatings.values())) == (24, {2})
    assert [each.challenger for each in report.results] == [*names[:3], "counter #2"]
    assert sum(each.deal_shares for each in report.results) == pytest.approx(1)
    assert len(report.comparisons) == 6


def test_a_cross_table_is_every_ordered_pair_as_evaluate_plays_it():
    report = cross_table(["random", "counter", "tactician"], num_players=[2, 4], games=40, seed=3)
    assert len({(r.players, r.challenger, r.field) for r in report.results}) == 12
    for r in report.results:
        assert r == evaluate(r.challenger, r.field, num_players=r.players, games=40, seed=3)


def test_policies_can_be_named_and_given_fields():
    old = Wrapped("random")
    report = cross_table({"new": Wrapped(), "old": old}, {"old": old, "c": "counter"}, games=3)
    pairs = [(each.challenger, each.field) for each in report.results]
    assert pairs == [("new", "old"), ("new", "c"), ("old", "old"), ("old", "c")]


def test_a_paired_comparison_tells_a_real_difference_from_none():
    counter, twin, random = (evaluate(p, "random") for p in ("counter", Wrapped(), "random"))
    better, same = compare(counter, random), compare(counter, twin)
    assert better.significant and better.p_value < 0.001
    assert 0 < better.ci95[0] < better.difference < better.ci95[1]
    assert (same.difference, same.significant, same.p_value) == (0, False, 1)


@pytest.mark.parametrize("other", [{"seed": 1}, {"games": 9}, {"max_rounds": 2}])
def test_results_on_other_deals_cannot_be_paired(other):
    settings = {"games": 6}
    with pytest.raises(ValueError, match=f"differ in {next(iter(other))}"):
        compare(*(evaluate("random", "random", **each) for each in (settings, settings | other)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate("random", "counter", games=0), "games must"),
        (lambda: evaluate("random", "counter", games=10**12), "games must"),
        (lambda: evaluate("random", "counter", num_players=6), "num_players must"),
        (lambda: evaluate("random", "counter", seed=-1), "seed must"),
        (lambda: evaluate("random", ["counter"]), "no built-in policy"),
        (lambda: evaluate("random", "counter", executor=4), "executor must"),
        (lambda: evaluate("random", "counter", resume=True), "resume needs"),
        (lambda: cross_table("random"), "must be a list"),
        (lambda: cross_table(["random"]), "at least two"),
        (lambda: cross_table(["random", "counter"], num_players=[]), "is empty"),
        (lambda: mixed_table(["random"] * 6), "2 to 5"),
        (lambda: mixed_table(["random"] * 2, series=0), "series must"),
        (lambda: evaluate("random", "random", series=101), "series must"),
        (lambda: evaluate(OpponentPool(["random"]), "random"), "only be a field"),
        (lambda: mixed_table([OpponentPool(["random"]), "random"]), "only be a field"),
        (lambda: compare(0.5, 0.4), "two results"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_memory_grows_only_by_the_results_of_each_deal():
    def peak(deals):
        tracemalloc.start()
        evaluate("random", "random", num_players=2, games=2 * deals, max_rounds=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(140_000) - peak(70_000) < 70_000 * 32  # one game's state alone is far larger


def test_suite_v0_never_changes():
    suite = SUITES["v0"]
    digest = hashlib.sha256(repr(suite).encode())
    for players in suite.player_counts:
        deals = deal_seeds(suite.seed, players, 0, max(suite.games.values()) // players)
        digest.update(deals.astype("<u8").tobytes())
        for deal in deals[:20].tolist():  # and the cards that they stand for
            game = Game(players, seed=deal, deck=suite.deck)
            digest.update(repr(game.chance).encode() + game.state()[-120:].tobytes())
        # Play also depends on the chunks, and on the policies' generators.
        result = evaluate("counter", "random", num_players=players, games=6000, seed=suite.seed)
        digest.update(result.deal_shares.astype("<f8").tobytes())
    assert digest.hexdigest()[:16] == "4fa6cb696fb9188f"
