"""What a finished match says about a policy, and about two policies on the same deals."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clans_env.arena import tally as column
from clans_env.arena.intervals import ci95, p_value
from clans_env.arena.tally import WHOLE_WIN, Score
from clans_env.deck import Deck
from clans_env.errors import brief


@dataclass(frozen=True)
class Result:
    """How one seat fared. A shared win is a fraction, a truncation 1 / players."""

    players: int
    challenger: str
    field: str
    games: int
    deals: int
    win_share: float
    ci95: tuple[float, float]
    equal_share: float
    # Fractions of all games. These five add up to 1.
    won_by_backpacks: float
    won_by_collection: float
    lost_by_backpacks: float
    lost_by_collection: float
    truncated: float
    guess_accuracy: float | None  # None if it never guessed
    mean_rounds: float
    mean_moves: float
    seed: int
    max_rounds: int
    deck: Deck = dataclasses.field(repr=False)
    weights_sha256: str | None = dataclasses.field(repr=False)
    _sixtieths: NDArray[np.uint16] = dataclasses.field(repr=False, compare=False)

    @property
    def deal_shares(self) -> NDArray[np.float64]:
        """The challenger's mean share of each deal's games."""
        return np.divide(self._sixtieths, WHOLE_WIN * self.players, dtype=np.float64)

    def __str__(self) -> str:
        return (
            f"{self.challenger} against {self.field}, {self.players} players: "
            f"{self.win_share:.3f} [{self.ci95[0]:.3f}, {self.ci95[1]:.3f}] in {self.games:,} "
            f"games (an equal share is {self.equal_share:.3f})"
        )


@dataclass(frozen=True)
class Comparison:
    """The first policy's win share minus the second's, paired by deal."""

    players: int
    first: str
    second: str
    field: str
    difference: float
    ci95: tuple[float, float]
    p_value: float
    significant: bool  # the interval excludes 0

    def __str__(self) -> str:
        return (
            f"{self.first} minus {self.second}, against {self.field}: {self.difference:+.3f} "
            f"[{self.ci95[0]:+.3f}, {self.ci95[1]:+.3f}], "
            f"{'significant' if self.significant else 'not significant'}"
        )


def compare(first: Result, second: Result) -> Comparison:
    """Say whether two results on the same deals differ by more than luck."""
    for result in (first, second):
        if not isinstance(result, Result):
            raise ValueError(f"compare takes two results of evaluate(), not {brief(result)}.")
    for setting in ("players", "seed", "games", "deck", "max_rounds"):
        if getattr(first, setting) != getattr(second, setting):
            raise ValueError(
                f"These results differ in {setting}, so their deals cannot be paired. "
                "Evaluate both with the same settings."
            )
    differences = first.deal_shares - second.deal_shares
    low, high = ci95(differences, -1.0, 1.0)
    return Comparison(
        players=first.players,
        first=first.challenger,
        second=second.challenger,
        field=" / ".join(dict.fromkeys([first.field, second.field])),
        difference=first.win_share - second.win_share,
        ci95=(low, high),
        p_value=p_value(differences),
        significant=not low <= 0 <= high,
    )


def results_of(score: Score) -> list[Result]:
    """Return the challenger's result or, for a mixed table, everyone's."""
    holders = len(score.match.entrants) if score.match.mixed else 1
    return [_result(score, holder) for holder in range(holders)]


def _result(score: Score, holder: int) -> Result:
    match, tally = score.match, score.tally
    players = match.settings.num_players
    games = tally.deals * players
    own, everyone = tally.counts[holder].tolist(), tally.counts.sum(axis=0).tolist()
    wins = WHOLE_WIN * games
    backpacks, collection = column.WON_BY_BACKPACKS, column.WON_BY_COLLECTION
    return Result(
        players=players,
        challenger=match.entrants[holder].name,
        field=" + ".join(each.name for other, each in enumerate(match.entrants) if other != holder),
        games=games,
        deals=tally.deals,
        win_share=int(tally.shares[holder].sum(dtype=np.int64)) / wins,
        ci95=ci95(tally.shares[holder] / (WHOLE_WIN * players)),
        equal_share=1 / players,
        won_by_backpacks=own[backpacks] / wins,
        won_by_collection=own[collection] / wins,
        lost_by_backpacks=(everyone[backpacks] - own[backpacks]) / wins,
        lost_by_collection=(everyone[collection] - own[collection]) / wins,
        truncated=everyone[column.TRUNCATED] / wins,
        guess_accuracy=own[column.HITS] / own[column.GUESSES] if own[column.GUESSES] else None,
        mean_rounds=own[column.ROUNDS] / games,
        mean_moves=everyone[column.MOVES] / games,
        seed=match.seed,
        max_rounds=match.settings.max_rounds,
        deck=match.settings.deck,
        weights_sha256=match.entrants[holder].weights_sha256,
        _sixtieths=tally.shares[holder],
    )
