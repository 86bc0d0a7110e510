"""`clans web`: a table, and a viewer of records, in the browser."""

import argparse
import contextlib

from clans_env.cli.flags import add_rules, read_rules
from clans_env.play.web.game_list import GameList
from clans_env.play.web.lobby import DEFAULT_POLICY, Lobby
from clans_env.play.web.warm_up import warm_up
from clans_env.records import RecordWriter
from clans_env.spec.game import MIN_PLAYERS
from clans_env.support.checks import whole_number
from clans_env.support.outputs import ANY_KIND, claim_files
from clans_env.support.signals import uninterrupted

DEFAULT_PORT = 8642


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, "(default: %(default)s)"
    add("records", nargs="?", metavar="RECORDS", help="a record file to review")
    add("--port", type=int, default=DEFAULT_PORT, help=f"0 takes any that is free {default}")
    add("--host", default="127.0.0.1", help=f"0.0.0.0 lets other machines in {default}")
    add("--record", metavar="FILE", help="add every game to this record file")
    add(
        "--policy",
        nargs="+",
        action="extend",
        default=[],
        help="more policies to play against and review with. The first becomes the default",
    )
    add("--hint", default=DEFAULT_POLICY, metavar="POLICY", help=f"who gives hints {default}")
    add("--seed", type=int, help="fixes the tables' deals, in the order that they are opened")
    add_rules(parser)


def run(args: argparse.Namespace) -> None:
    from clans_env.play.web.server import Server

    port = whole_number("--port", args.port, 0, 2**16 - 1)
    if not args.host.strip():  # the system would take it for every address
        raise ValueError("--host is empty. Name an address, or leave it out.")
    lobby = Lobby(args.policy, hint=args.hint, rules=read_rules(args, MIN_PLAYERS), seed=args.seed)
    game_list = GameList() if args.records is None else GameList.of_file(args.records)
    with claim_files([(args.record, ANY_KIND)]), contextlib.ExitStack() as at_exit:
        if args.record is not None:
            lobby.writer = at_exit.enter_context(RecordWriter(args.record))
        lobby.games = game_list.followed_by(args.record)
        server = Server(lobby, game_list, args.host, port)
        warm_up(lobby)
        with contextlib.suppress(KeyboardInterrupt), uninterrupted(server.stop):
            place = "" if args.records is None else "#games"
            print(
                f"Open {server.address}{place} in a browser. Ctrl-C stops the server.", flush=True
            )
            server.serve_forever()
