"""Fixed benchmarks. A published suite never changes: any change is a new version."""

from dataclasses import dataclass, replace

from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.registry import PolicySpec
from clans_env.arena.entrants import enter, named_apart
from clans_env.arena.match import Match
from clans_env.deck import Deck
from clans_env.game.ruleset import RuleSet
from clans_env.support.checks import brief


@dataclass(frozen=True)
class Suite:
    seed: int
    player_counts: tuple[int, ...]
    games: dict[str, int]  # against each opponent, at each player count
    rollouts: int  # search's budget
    deck: Deck
    max_rounds: int


SUITES = {
    "v0": Suite(
        # Far from the small seeds that policies are tuned on.
        seed=7_406_218_953_117,
        player_counts=(2, 3, 4, 5),
        games={"random": 6000, "counter": 6000, "tactician": 6000, "search": 360, "champion": 6000},
        rollouts=1000,
        deck=Deck(("berry", "flint", "shell", "pelt", "amber", "tusk"), (6,) * 6, range(1, 7)),
        max_rounds=50,
    )
}


def suite_matches(policy: PolicySpec, version: str, allow_pickle: bool) -> list[Match]:
    if not isinstance(version, str) or version not in SUITES:
        raise ValueError(f"There is no suite {brief(version)}. Choose from: {', '.join(SUITES)}.")
    suite = SUITES[version]
    fields = [
        enter(SearchPolicy(rollouts=suite.rollouts) if name == "search" else name, name)
        for name in suite.games
    ]
    fields = [replace(field, fixed=True) for field in fields]
    # Named last, so that the opponents keep their names.
    challenger = named_apart([*fields, enter(policy, allow_pickle=allow_pickle)])[-1]
    return [
        Match(
            (challenger, field),
            RuleSet.of(players, suite.deck, suite.max_rounds),
            suite.seed,
            suite.games[field.name] // players,
        )
        for players in suite.player_counts
        for field in fields
    ]
