"""`clans replay`: a list of recorded games, or one of them in words, as a GIF or as a page."""

import argparse
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tqdm import tqdm

from clans_env.agents.labels import read_label
from clans_env.agents.policy import plays_at
from clans_env.agents.registry import load_policy
from clans_env.cli.arguments import warn_unused
from clans_env.cli.flags import add_samples
from clans_env.cli.reviewing import ReviewedGame
from clans_env.game import Game
from clans_env.game.deck_file import load_deck
from clans_env.game.narration import listing
from clans_env.game.replay import replay
from clans_env.play.advice import check_suits
from clans_env.play.review import ENDINGS, Summary, list_games, review, select, summarise
from clans_env.play.terminal.commentary import Commentary
from clans_env.play.terminal.console import say, say_roster, suit_any_terminal
from clans_env.play.web.viewer import viewer_html
from clans_env.records.format import FORMAT, Record
from clans_env.records.storage import game_lines, read_line, read_records
from clans_env.render.gif import write_gif
from clans_env.render.renderer import Viewpoint
from clans_env.support.checks import folded, printable, whole_number
from clans_env.support.files import user_path, write_atomically
from clans_env.support.outputs import claim_files
from clans_env.support.parsing import at_line

CHECKED_GAMES = 1000
GAMES_IN_A_PAGE, REVIEWS_IN_A_PAGE = 100, 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a record file")
    add("--game", type=int, metavar="N", help="which game, counted from 1 (default: 1)")
    add(
        "--viewpoint",
        type=folded,
        choices=["public", "all", *"01234"],
        metavar="WHO",
        help="whose cards to show: public, all or a seat (default: public, or all with --policy)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--gif", metavar="FILE", help="draw the game instead of narrating it")
    output.add_argument(
        "--policy", help="review each move with this policy, and show chances to win"
    )
    output.add_argument("--list", action="store_true", help="list the games, as any filter does")
    add("--html", metavar="FILE", help="write a viewer for a browser, with the games inside")
    add("--player", metavar="NAME", help="only games with this player, by name or seat")
    add("--lost", action="store_true", help="only games that --player lost")
    add("--ending", type=folded, choices=ENDINGS, help="only games that ended so")
    add_samples(parser)
    add("--seed", type=int, default=0, help="the seed of a review (default: 0)")
    add("--deck", metavar="FILE", help="take the treasures' names from this TOML deck file")


def run(args: argparse.Namespace) -> None:
    if args.policy is None:
        warn_unused(args, "without --policy", samples=None, seed=0)
    viewpoint: Viewpoint = args.viewpoint or ("public" if args.policy is None else "all")
    if args.html is not None:
        _write_page(args, str(viewpoint))
        return
    if args.list or args.lost or args.player is not None or args.ending is not None:
        _list(args)
        return
    record, total = _find(args.file, args.game)
    game = record.game if args.deck is None else _renamed(record.game, args.deck)
    seat = None
    if str(viewpoint).isdigit():
        seat = viewpoint = whole_number("--viewpoint", int(viewpoint), 0, game.num_players - 1)
    if args.gif is not None:
        _draw(Record(game, record.players), viewpoint, args)
        return
    commentary: Commentary
    if args.policy is None:
        commentary = Commentary(game, seat, viewpoint == "all")
    elif viewpoint == "public":
        raise ValueError(
            "A policy's odds give away the mover's cards. Use --viewpoint all, or a seat."
        )
    else:
        label, spec = read_label(args.policy)
        check_suits(policy := load_policy(spec), label, game.num_players, "game")
        reviewed = review(game, policy, args.seed, args.samples, seat)
        commentary = ReviewedGame(game, seat, label, reviewed)
    suit_any_terminal()
    others = " Choose another with --game N, from --list." * (args.game is None and total > 1)
    say(f"Game {args.game or 1} of {total:,}, for {game.num_players} players.{others}")
    if record.players:
        say_roster(record.players)
    commentary.tell()


def _list(args: argparse.Namespace) -> None:
    warn_unused(args, "on a list of games", viewpoint=None, deck=None)
    for flag in ("game", "gif", "policy"):
        if getattr(args, flag) is not None:
            raise ValueError(
                f"A filter lists games, as --list does. Leave out --{flag}, or leave those out "
                "and choose one game with --game."
            )
    games = list_games(read_records(args.file), args.player, args.lost, args.ending)
    suit_any_terminal()
    count = 0
    with _warnings_shown():
        for count, game in enumerate(games, 1):  # as they are read, since a file may be huge
            if count == 1:
                print(" Game  Rounds  Ending      Players, with * on winners")
            print(f"{game.number:5}  {game.rounds:6}  {game.ending:10}  {_line_up(game)}")
    say(f"{count:,} listed. Replay one with --game N." if count else "No game matches.")


def _line_up(game: Summary) -> str:
    names = game.players or [f"clan {seat}" for seat in range(game.num_players)]
    return ", ".join(
        "*" * (seat in game.winners) + printable(name) for seat, name in enumerate(names)
    )


@contextmanager
def _warnings_shown() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        print(f"clans: warning: {warning.message}", file=sys.stderr)


def _find(path: str, game: int | None) -> tuple[Record, int]:
    """Return a game and the number of games. Damage elsewhere does not block one asked for."""
    wanted = 1 if game is None else whole_number("--game", game, 1)
    found, total, stray = None, 0, ""
    with _warnings_shown():
        for total, (number, line) in enumerate(game_lines(path), 1):
            if total == wanted:
                found = read_line(path, number, line)
            elif game is None and total <= CHECKED_GAMES:
                read_line(path, number, line)
            elif not stray and FORMAT not in line.lower():
                stray = at_line(path, number, "This line is no game, but --game counts it as one.")
                warnings.warn(stray, stacklevel=1)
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


def _write_page(args: argparse.Namespace, viewpoint: str) -> None:
    target = user_path(args.html)
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--html must name an .html file, not {printable(args.html)}.")
    if args.gif is not None or args.list:
        raise ValueError("--html writes a page. Leave out --gif and --list.")
    label, policy, most = "", None, GAMES_IN_A_PAGE
    if args.policy is not None:
        label, spec = read_label(args.policy)
        policy, most = load_policy(spec), REVIEWS_IN_A_PAGE
    with claim_files([(target, None)], [args.file]):
        found, unsuited = list[tuple[int, Record]](), set[int]()
        with _warnings_shown():
            for number, record in _chosen(args):
                if plays_at(policy, record.game.num_players):
                    found.append((number, record))
                else:
                    unsuited.add(record.game.num_players)
                if len(found) > most:
                    break
        if not (records := dict(found[:most])):
            if policy is not None and unsuited:
                check_suits(policy, label, min(unsuited), "game")
            raise ValueError(f"No game of {printable(args.file)} matches. Try clans replay --list.")
        if viewpoint.isdigit():
            seats = max(record.game.num_players for record in records.values())
            whole_number("--viewpoint", int(viewpoint), 0, seats - 1)
        reviews = {}
        if policy is not None:
            bar = tqdm(records.items(), "Reviewing", unit="game", leave=False, disable=None)
            reviews[label] = {
                number: review(each.game, policy, args.seed, args.samples) for number, each in bar
            }
        with write_atomically(target) as file:
            file.write(viewer_html(records, reviews, viewpoint, player=args.player).encode())
    print(f"Wrote {printable(args.html)}.")
    if unsuited:
        sizes = listing(sorted(unsuited))
        say(f"It leaves out the games of {sizes} players, which {label} cannot review.")
    if len(found) > most:
        say(f"It holds the first {most} games. Choose others with --game N, or with a filter.")


def _chosen(args: argparse.Namespace) -> Iterator[tuple[int, Record]]:
    """Yield the games that --game and the filters leave, with their numbers."""
    numbered: Iterable[tuple[int, Record]] = enumerate(read_records(args.file), 1)
    if args.game is not None:
        numbered = [(args.game, _find(args.file, args.game)[0])]
    for number, record in numbered:
        if any(select([summarise(number, record)], args.player, args.lost, args.ending)):
            game = record.game if args.deck is None else _renamed(record.game, args.deck)
            yield number, replace(record, game=game)


def _draw(record: Record, viewpoint: Viewpoint, args: argparse.Namespace) -> None:
    target = user_path(args.gif)
    if target.suffix.lower() != ".gif":  # also keeps a slip from replacing the record
        raise ValueError(f"--gif must name a .gif file, not {printable(args.gif)}.")
    with claim_files([(target, None)]):
        write_gif(record.game, target, viewpoint=viewpoint, players=record.players)
    print(f"Wrote {printable(args.gif)}.")
