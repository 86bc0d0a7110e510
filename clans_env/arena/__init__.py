"""Measuring policies against each other, on duplicate deals and with honest intervals."""

from clans_env.agents.loading import PolicySpec
from clans_env.arena.chunk import Chunk, PolicyError
from clans_env.arena.entrants import enter
from clans_env.arena.match import Match
from clans_env.arena.results import Comparison, Result, compare, results_of
from clans_env.arena.tally import Score
from clans_env.deck import Deck
from clans_env.errors import whole_number
from clans_env.settings import Settings, check_seed

__all__ = ["Comparison", "PolicyError", "Result", "compare", "evaluate"]


def evaluate(
    challenger: PolicySpec,
    field: PolicySpec,
    *,
    num_players: int = 3,
    games: int = 3000,
    seed: int = 0,
    deck: Deck | None = None,
    max_rounds: int = 50,
) -> Result:
    """Play `challenger` in one seat against `field` in all others."""
    settings = Settings.of(num_players, deck, max_rounds)
    deals = -(-whole_number("games", games, 1) // settings.num_players)
    match = Match((enter(challenger), enter(field)), settings, check_seed(seed), deals)
    score = Score(match)
    for start in range(0, deals, match.chunk_size):
        score.add(Chunk(match, start, min(start + match.chunk_size, deals)).play().tally)
    return results_of(score)[0]
