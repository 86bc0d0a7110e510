"""Fixed benchmarks. A published suite never changes: any change is a new version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clans_env.agents.bots.members import HALVES
from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.labels import Labelled
from clans_env.agents.policy import is_costly
from clans_env.agents.registry import PolicySpec
from clans_env.arena.entrants import Entrant, enter, named_apart
from clans_env.arena.exploit.exploiters import check_match_fits, enter_search, stand_in_for
from clans_env.arena.match import Match, Settings, player_counts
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

    def matches(self, policy: Entrant, player_counts: Sequence[int]) -> list[Match]:
        fields = [
            enter(SearchPolicy(rollouts=self.rollouts) if name == "search" else name, name)
            for name in self.games
        ]
        fields = [replace(field, fixed=True) for field in fields]
        # Named last, so that the opponents keep their names.
        challenger = named_apart([*fields, policy])[-1]
        return [
            Match(
                (challenger, field),
                RuleSet.of(players, self.deck, self.max_rounds),
                self.seed,
                self.games[field.name] // players,
            )
            for players in player_counts
            for field in fields
        ]


@dataclass(frozen=True)
class PopulationSuite:
    """Series against each of a population, and then single games against belief search."""

    seed: int
    games: dict[str, int]  # against each opponent, at each player count
    series: int
    exploiter_games: dict[int, int]  # by player count. All are 0 if there is no exploiter
    worlds: int
    samples: int
    deck: Deck
    max_rounds: int

    @property
    def player_counts(self) -> tuple[int, ...]:
        return tuple(self.exploiter_games)

    def matches(self, policy: Entrant, player_counts: Sequence[int]) -> list[Match]:
        *fields, challenger = named_apart([*map(enter, self.games), policy])
        rules = {n: RuleSet.of(n, self.deck, self.max_rounds) for n in player_counts}
        # A seed for each opponent makes the matches independent, as the scores' intervals assume.
        # They are many and quick, so each is one chunk.
        matches = [
            Match(
                (challenger, field),
                ruleset,
                self.seed + place,
                self.games[field.name] // players,
                series=self.series,
                chunks=1,
            )
            for players, ruleset in rules.items()
            for place, field in enumerate(fields)
        ]
        # For a costly policy, a share against a stand-in would be another score.
        if is_costly(challenger.policy) or not any(self.exploiter_games.values()):
            return matches
        model = stand_in_for(challenger)
        exploiter = enter_search(model, self.worlds, self.samples)
        for players in player_counts:
            deals = self.exploiter_games[players] // players
            matches.append(Match((exploiter, challenger), rules[players], self.seed - 1, deals))
            check_match_fits(model, matches[-1])
        return matches


_DECK = Deck(("berry", "flint", "shell", "pelt", "amber", "tusk"), (6,) * 6, range(1, 7))
SUITES: dict[str, Suite | PopulationSuite] = {
    "v0": Suite(
        # Far from the small seeds that policies are tuned on.
        seed=7_406_218_953_117,
        player_counts=(2, 3, 4, 5),
        games={"random": 6000, "counter": 6000, "tactician": 6000, "search": 360, "champion": 6000},
        rollouts=1000,
        deck=_DECK,
        max_rounds=50,
    ),
    "v1": PopulationSuite(
        seed=3_851_907_264_401,
        games=dict.fromkeys(HALVES["train"] + HALVES["test"], 1440),
        series=6,
        exploiter_games={2: 200, 3: 150, 4: 120, 5: 100},
        worlds=16,
        samples=64,
        deck=_DECK,
        max_rounds=50,
    ),
    # For tuning, so it keeps away from v1's deals, and from the opponents that v1 holds out.
    "quick": PopulationSuite(
        seed=5_129_664_730_883,
        games=dict.fromkeys(HALVES["train"], 1440),
        series=6,
        exploiter_games=dict.fromkeys((2, 3, 4, 5), 0),
        worlds=0,
        samples=0,
        deck=_DECK,
        max_rounds=50,
    ),
}


def suite_matches(
    policy: PolicySpec | Labelled,
    version: str,
    allow_pickle: bool,
    num_players: int | Sequence[int] | None = None,
) -> list[Match]:
    """Return a suite's matches, or the very same ones at only some of its player counts."""
    if not isinstance(version, str) or version not in SUITES:
        raise ValueError(f"There is no suite {brief(version)}. Choose from: {', '.join(SUITES)}.")
    counts = SUITES[version].player_counts
    if num_players is not None:
        wanted = {each.players for each in Settings().blank_matches(player_counts(num_players))}
        counts = tuple(count for count in counts if count in wanted)
    return SUITES[version].matches(enter(policy, allow_pickle=allow_pickle), counts)


def suite_name(version: str, matches: Sequence[Match]) -> str:
    """Name a part apart, so that no table or file passes it off as the whole suite."""
    counts = tuple(dict.fromkeys(match.players for match in matches))
    whole = counts == SUITES[version].player_counts
    return version if whole else f"{version} at {'+'.join(map(str, counts))} players only"
