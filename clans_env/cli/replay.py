"""`clans replay`: a recorded game in words, or as a GIF."""

import argparse
import sys
import warnings

from clans_env.agents.registry import load_policy
from clans_env.game import Game
from clans_env.game.deck_file import load_deck
from clans_env.game.replay import replay
from clans_env.game.ruleset import check_seed
from clans_env.play.advice import DEFAULT_SAMPLES, Adviser
from clans_env.play.terminal.commentary import Commentary
from clans_env.play.terminal.console import say, say_roster, suit_any_terminal
from clans_env.records.format import FORMAT, Record
from clans_env.records.storage import game_lines, read_line
from clans_env.render.gif import write_gif
from clans_env.render.renderer import Viewpoint
from clans_env.support.checks import printable, whole_number
from clans_env.support.files import user_path
from clans_env.support.outputs import claim_files
from clans_env.support.parsing import at_line

CHECKED_GAMES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a record file")
    add("--game", type=int, metavar="N", help="which game, counted from 1 (default: 1)")
    add(
        "--viewpoint",
        type=str.lower,
        choices=["public", "all", *"01234"],
        metavar="WHO",
        help="whose cards to show: public, all or a seat (default: public, or all with --policy)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--gif", metavar="FILE", help="draw the game instead of narrating it")
    output.add_argument("--policy", help="show this policy's likeliest moves beside each move")
    add(
        "--samples",
        type=int,
        default=DEFAULT_SAMPLES,
        metavar="N",
        help="tries a move, for a policy that gives no probabilities (default: %(default)s)",
    )
    add("--seed", type=int, default=0, help="the seed of those tries (default: 0)")
    add("--deck", metavar="FILE", help="take the treasures' names from this TOML deck file")


def run(args: argparse.Namespace) -> None:
    record, total = _find(args.file, args.game)
    game = record.game if args.deck is None else _renamed(record.game, args.deck)
    viewpoint: Viewpoint = args.viewpoint or ("public" if args.policy is None else "all")
    seat = None
    if str(viewpoint).isdigit():
        seat = viewpoint = whole_number("--viewpoint", int(viewpoint), 0, game.num_players - 1)
    if args.gif is not None:
        _draw(Record(game, record.players), viewpoint, args)
        return
    adviser = None
    if args.policy is not None:
        if viewpoint == "public":
            raise ValueError(
                "A policy's odds give away the mover's cards. Use --viewpoint all, or a seat."
            )
        adviser = Adviser(load_policy(args.policy), check_seed(args.seed), args.samples)
    suit_any_terminal()
    others = " Choose another with --game N." * (args.game is None and total > 1)
    say(f"Game {args.game or 1} of {total:,}, for {game.num_players} players.{others}")
    if record.players:
        say_roster(record.players)
    if adviser:
        say(f"Under each move: what {args.policy} would play ({adviser.method}).")
    Commentary(game, seat, viewpoint == "all", adviser).tell()


def _find(path: str, game: int | None) -> tuple[Record, int]:
    """Return a game and the number of games. Damage elsewhere does not block one asked for."""
    wanted = 1 if game is None else whole_number("--game", game, 1)
    found, total, stray = None, 0, ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        for total, (number, line) in enumerate(game_lines(path), 1):
            if total == wanted:
                found = read_line(path, number, line)
            elif game is None and total <= CHECKED_GAMES:
                read_line(path, number, line)
            elif not stray and FORMAT not in line.lower():
                stray = at_line(path, number, "This line is no game, but --game counts it as one.")
                warnings.warn(stray, stacklevel=1)
    for warning in caught:
        print(f"clans: warning: {warning.message}", file=sys.stderr)
    if found is None:
        remedy = f"Choose --game 1 to {total}." if total else "Name a file with a whole game."
        raise ValueError(f"{printable(path)} has no game {wanted}. {remedy}")
    return found, total


def _renamed(game: Game, path: str) -> Game:
    deck = load_deck(path)
    if (deck.counts, deck.paws) != (game.deck.counts, game.deck.paws):
        raise ValueError(
            f"The game was played with other counts or paws than {printable(path)} has. A record "
            "holds its own deck, so leave out --deck."
        )
    return list(replay(game, deck))[-1]


def _draw(record: Record, viewpoint: Viewpoint, args: argparse.Namespace) -> None:
    target = user_path(args.gif)
    if target.suffix.lower() != ".gif":  # also keeps a slip from replacing the record
        raise ValueError(f"--gif must name a .gif file, not {printable(args.gif)}.")
    with claim_files([(target, None)]):
        write_gif(record.game, target, viewpoint=viewpoint, players=record.players)
    print(f"Wrote {printable(args.gif)}.")
