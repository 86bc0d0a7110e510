"""`clans advise`: a policy's best moves in a described position."""

import argparse

from clans_env.agents.labels import read_label
from clans_env.agents.registry import load_policy
from clans_env.cli.flags import add_rules, add_samples
from clans_env.game import Game
from clans_env.game.text import table_text
from clans_env.play.advice import Adviser, check_suits
from clans_env.play.terminal.console import say, say_advice, suit_any_terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("position", metavar="POSITION", help="a position's name, or a TOML file")
    add("--policy", default="champion", help="whose advice to give (default: %(default)s)")
    add_rules(parser)
    parser.set_defaults(max_rounds=None)  # a name brings its own
    add_samples(parser)
    add("--seed", type=int, default=0, help="draws the open cards, and the tries (default: 0)")


def run(args: argparse.Namespace) -> None:
    game = Game(position=args.position, seed=args.seed, deck=args.deck, max_rounds=args.max_rounds)
    label, spec = read_label(args.policy)
    check_suits(policy := load_policy(spec), label, game.num_players, "position")
    adviser = Adviser(policy, args.seed, args.samples)
    suit_any_terminal()
    print(f"{table_text(game.view(game.to_move))}\n")
    say(f"The likeliest moves of {label} ({adviser.method}):")
    say_advice(adviser, game)
    if (value := adviser.value(game)) is not None:
        say(f"It expects a final reward of {value:+.2f}, where a win pays 1.")
