"""Playing a game again from its history."""

from clans_env.deck import Deck
from clans_env.game import Game
from clans_env.view import Ending


def rewound(game: Game, deck: Deck | None = None) -> Game:
    """Return the start of a game, with the chance outcomes that it has met scripted."""
    deck = deck or game.deck
    return Game(game.num_players, seed=0, deck=deck, max_rounds=game.max_rounds, **game.chance)


def replayed(game: Game, deck: Deck | None = None) -> Game:
    """Play a game again from its history, perhaps with a deck that differs in its names."""
    twin = rewound(game, deck)
    for action in game.actions:
        twin.step(action)
    if game.ending == Ending.FORFEIT:
        twin.forfeit()
    return twin
