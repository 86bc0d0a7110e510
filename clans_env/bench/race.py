"""Timing contenders in turn, so that a change in the machine's speed touches them all alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import TypeAlias

from clans_env.deck import Deck

Play: TypeAlias = Callable[[], int]  # plays for a moment, and returns how many moves it made


@dataclass(frozen=True)
class Plan:
    players: int
    deck: Deck | None
    seed: int
    rounds: int
    seconds: float  # for each contender in each round
    most_games: int
    long_run: int  # steps


@dataclass(frozen=True)
class Figure:
    """Repeated measurements, by their median and range."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Figure":
        return cls(median(values), min(values), max(values))


def race(plays: Sequence[Play], plan: Plan) -> list[list[float]]:
    """Return moves a second, by contender and round. A first round warms up, and is left out."""
    rates: list[list[float]] = [[] for _ in plays]
    for round_ in range(plan.rounds + 1):
        turns = list(zip(plays, rates, strict=True))
        for play, record in turns[:: -1 if round_ % 2 else 1]:
            record.append(_rate(play, plan.seconds))
    return [record[1:] for record in rates]


def _rate(play: Play, seconds: float) -> float:
    start, moves = perf_counter(), play()
    while (elapsed := perf_counter() - start) < seconds:
        moves += play()
    return moves / elapsed
