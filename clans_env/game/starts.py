"""How an environment's next game begins: newly dealt, from a given game, or after another."""

from typing import Any, TypeAlias

from clans_env.engine import game_kernels
from clans_env.engine.log import these_rounds
from clans_env.engine.state import States
from clans_env.game.catalog import is_named
from clans_env.game.game import Game
from clans_env.game.past import Past
from clans_env.game.ruleset import RuleSet
from clans_env.spec.arrays import ByteRows, Ints, Seeds
from clans_env.support.checks import brief, listed

Start: TypeAlias = Game | dict[str, Any]  # a game to copy, or `Game`'s arguments


def check_start(ruleset: RuleSet, start: Start) -> Start:
    """Refuse a start before anything has changed."""
    game = start if isinstance(start, Game) else first_game(ruleset, start, 0)
    named = game._ruleset.position and game._ruleset.position.name  # it brings its round limit
    for name in ("num_players", "deck") if named else ("num_players", "deck", "max_rounds"):
        if (theirs := getattr(game, name)) != (ours := getattr(ruleset, name)):
            raise ValueError(
                f"That game's {name} is {brief(theirs)}, and this environment's is {brief(ours)}. "
                "Make both with the same."
            )
    if game.is_over:
        raise ValueError("That game is over. Start from one with a move to make.")
    return start


def check_starts(ruleset: RuleSet, games: object, count: int) -> list[Start]:
    """Return a start for each of a batch's games, from a list of games and positions."""
    given = listed("games", games, count)
    if len(given) != count:
        raise ValueError(f"games must list {count} games or positions, not {len(given)}.")
    starts = [each if isinstance(each, Game) else {"position": each} for each in given]
    distinct = {id(each): (each, start) for each, start in zip(given, starts, strict=True)}
    for each, start in distinct.values():
        check_start(ruleset, start)
        if each is None:
            raise ValueError("games must list games or positions, not None.")
        if isinstance(start, Game) and start._script and any(start._script.left(start._states)):
            raise ValueError(
                "A batch draws all chance to come from its own seed. Pass games with no scripted "
                "chance left, or use a single environment."
            )
    return starts


def first_game(ruleset: RuleSet, start: Start, deal: int, series: int = 1) -> Game:
    if not isinstance(start, Game):
        arguments = vars(ruleset) | start
        if is_named(start.get("position")):  # `check_start` compares the players
            arguments |= {"num_players": None, "max_rounds": None}
        game = Game(**arguments, seed=deal)
        if series == 1:
            return game
    else:
        game = start.clone()
    now = these_rounds(game._log)
    now["games_before"], now["games_after"] = 0, series - 1
    game._past = game._past._replace(games_before=0, games_after=series - 1)
    return game


def next_game(finished: Game, deal: int, ruleset: RuleSet | None = None) -> Game:
    """Deal the game that follows another in its series, by default under the same rule set."""
    game = Game(**vars(ruleset or finished._ruleset), seed=deal)
    game._continue_from(past_after(finished))
    return game


def past_after(finished: Game) -> Past:
    """Return what a game leaves to the next. A rematch after the last makes the series longer."""
    log = finished._log.copy()
    now = these_rounds(log)
    now["games_after"] = max(int(now["games_after"]), 1)
    game_kernels.open_next_game.run(finished._states, log)
    return Past.of(log)


def start_batch(
    ruleset: RuleSet,
    states: States,
    logs: ByteRows,
    games: Ints,
    deals: Seeds,
    starts: list[Start],
    series: int,
) -> None:
    """Put starts into a batch's arrays. Its deals decide the chance to come, so copies differ."""
    for place, deal, start in zip(games.tolist(), deals.tolist(), starts, strict=True):
        game = first_game(ruleset, start, deal, series)
        states[place], logs[place] = game._states[0], game._log[: logs.shape[1]]
        states["seed"][place] = deal
