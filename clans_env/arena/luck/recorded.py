"""A player's win share in a record file, with and without the luck."""

import hashlib
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clans_env.agents.policy import Policy, check_players
from clans_env.agents.registry import PolicySpec, is_built_in
from clans_env.arena.entrants import enter
from clans_env.arena.luck.aivat import find_luck
from clans_env.arena.luck.replays import Series
from clans_env.arena.stats.luck import adjust, describe_adjusted, summed
from clans_env.arena.stats.results import ci95
from clans_env.deck import Deck
from clans_env.game import Game
from clans_env.game.past import Past
from clans_env.game.ruleset import DEFAULT_DECK, DeckSpec, check_deck, check_seed, check_series
from clans_env.game.starts import past_after
from clans_env.records import Record, read_records
from clans_env.records.series import describe_series
from clans_env.spec.game import MAX_PLAYERS, MAX_ROUNDS, MIN_PLAYERS, ROWS
from clans_env.spec.rewards import SHARES
from clans_env.support.checks import brief, folded, printable, whole_number
from clans_env.support.files import PathLike, is_file

_MAX_OPPONENTS, _MOST_LISTED = 256, 10
_Games = list[tuple[tuple[str, ...], list[Game]]]  # series, each with its players' folded names


class _Rules(NamedTuple):
    """What games must have in common to be pooled. The fields are named as their flags are."""

    players: int | None
    max_rounds: int | None
    series: int | None
    deck: str | None  # its label

    @classmethod
    def of(cls, game: Game) -> "_Rules":
        series = game._past.games_before + 1 + game._past.games_after
        return cls(game.num_players, game.max_rounds, series, _label(game.deck))

    def allow(self, other: "_Rules") -> bool:
        return all(own in (None, its) for own, its in zip(self, other, strict=True))


@dataclass(frozen=True)
class RecordedResult:
    """How one player fared in recorded games. The fields mean what a `Result`'s do."""

    players: int
    challenger: str
    games: int
    win_share: float
    ci95: tuple[float, float]
    adjusted_share: float
    adjusted_ci95: tuple[float, float]
    adjusted_note: str | None
    field: str  # all of its opponents' names

    def __str__(self) -> str:
        adjusted = describe_adjusted(self.adjusted_share, self.adjusted_ci95, self.adjusted_note)
        return (
            f"{printable(self.challenger)} against {printable(self.field)}, {self.players} "
            f"players: {self.win_share:.3f} [{self.ci95[0]:.3f}, {self.ci95[1]:.3f}] in "
            f"{self.games:,} games (an equal share is {1 / self.players:.3f}). {adjusted}"
        )


def evaluate_records(
    records: PathLike | Iterable[Record],
    player: str,
    fields: Mapping[str, PolicySpec] | None = None,
    *,
    num_players: int | None = None,
    max_rounds: int | None = None,
    series: int | None = None,
    deck: DeckSpec = None,
    seed: int = 0,
    allow_pickle: bool = False,
) -> RecordedResult:
    """Measure `player` in the finished games in which that name holds one seat.

    `fields` gives the policies that played under other names. A built-in name needs no entry.
    The games must have the same rules, and `num_players`, `max_rounds`, `series` and `deck` choose
    among a file's. `seed` decides the imaginary deals.
    """
    rng = np.random.default_rng(check_seed(seed))
    if not isinstance(player, str) or not isinstance(fields, Mapping | None):
        raise ValueError("player must be a name, and fields a mapping from names to policies.")
    wanted = _wanted(num_players, max_rounds, series, deck)
    given = read_records(records) if isinstance(records, str | os.PathLike) else records
    found = _series_of(given, folded(player), wanted)
    others = sorted({name for names, _ in found for name in names} - {folded(player)})
    policies = _policies(others, fields or {}, allow_pickle)
    for name, policy in zip(others, policies, strict=True):
        check_players(policy, len(found[0][0]), name)
    holders = {name: holder for holder, name in enumerate([folded(player), *others])}
    played = [Series(games, [holders[name] for name in names]) for names, games in found]

    # Games that begin alike may be duplicates of one deal, so they make one sample.
    deals: dict[str, int] = {}
    samples = np.array([deals.setdefault(_opening(each.games[0]), len(deals)) for each in played])
    games = np.bincount(samples, [len(each.games) for each in played])
    won = np.bincount(samples, [_won(each) for each in played])
    share = won.sum() / games.sum()
    shares = share + (won - share * games) / games.mean()  # so that large samples weigh more
    luck = summed(find_luck(played, policies, rng), samples)
    adjusted = adjust(shares, luck, games.mean(), others)
    figures = int(games.sum()), float(share), ci95(shares), *adjusted
    return RecordedResult(len(played[0].holders), player, *figures, " + ".join(others))


def _wanted(players: object, max_rounds: object, series: object, deck: object) -> _Rules:
    """A deck may be given by its label, since a record's deck need not have a file."""
    label = str(deck) if isinstance(deck, str | os.PathLike) else ""
    if not re.fullmatch("default|[0-9a-f]{8}", label):
        label = "" if deck is None else _label(check_deck(deck))
    elif is_file(label):
        raise ValueError(f"{label} is both a deck's label and a file here. Rename the file.")
    return _Rules(
        None if players is None else whole_number("num_players", players, MIN_PLAYERS, MAX_PLAYERS),
        None if max_rounds is None else whole_number("max_rounds", max_rounds, 1, MAX_ROUNDS),
        None if series is None else check_series(series),
        label or None,
    )


@lru_cache(maxsize=64)
def _label(deck: Deck) -> str:
    cards = json.dumps([deck.names, deck.counts, deck.paws]).encode()
    return "default" if deck == DEFAULT_DECK else hashlib.sha256(cards).hexdigest()[:8]


def _series_of(records: Iterable[Record], player: str, wanted: _Rules) -> _Games:
    found: _Games = []
    waiting: dict[object, list[list[Game]]] = {}  # series, by what their next game begins with
    everyone, left_out = set[str](), 0
    kept, unwanted = Counter[_Rules](), Counter[_Rules]()
    for record in records:
        if not isinstance(record, Record):
            raise ValueError(f"Expected a file, or what read_records yields, not {brief(record)}.")
        game, names = record.game, tuple(map(folded, record.players or ()))
        everyone.update(names)
        if names.count(player) != 1:
            continue
        if not wanted.allow(rules := _Rules.of(game)):
            unwanted[rules] += 1
            continue
        if not game._past.games_before:
            found.append((names, games := []))
        elif earlier := waiting.get((names, rules, _recalled(game._past, game))):
            games = earlier.pop(0)
        else:
            games = []
        # The field's memory and its choice of hands are unknown, unless all is there from the deal.
        whole = len(games) == game._past.games_before and "position" not in game.chance
        if whole and game.is_over:
            games.append(game)
            kept[rules] += 1
            next_game = names, rules, _recalled(past_after(game), game)
            waiting.setdefault(next_game, []).append(games)
        else:
            left_out += 1
    if len(kept) > 1:
        raise ValueError(f"These games have different rules. {_choices(kept)}")
    if unwanted and not kept:
        raise ValueError(f"No finished game has the rules that you chose. {_choices(unwanted)}")
    if not kept:
        raise ValueError(
            f"There is no finished game from the deal in which {brief(player)} holds just one "
            f"seat. The players are {brief(sorted(everyone))}."
        )
    if left_out:
        warnings.warn(
            f"{left_out:,} of the games are left out: they are unfinished, begin from a position, "
            "or lack their series' earlier games. If that depended on how they went, both shares "
            "are biased.",
            stacklevel=3,
        )
    return [each for each in found if each[1]]


def _choices(games: Counter[_Rules]) -> str:
    """List the flags that tell these rules apart, or all of them if there is one set of rules."""
    told = [name for name in _Rules._fields if len({getattr(each, name) for each in games}) > 1]
    lines = ["Choose one of these (in Python, by num_players, max_rounds, series and deck):"]
    for rules, count in games.most_common(_MOST_LISTED):
        flags = (f"--{x.replace('_', '-')} {getattr(rules, x)}" for x in told or _Rules._fields)
        lines.append(f"  {' '.join(flags)}, for {count:,} game{'s' * (count > 1)}")
    return "\n".join(lines + ["  and more"] * (len(games) > _MOST_LISTED))


def _policies(
    names: list[str], fields: Mapping[str, PolicySpec], allow_pickle: bool
) -> list[Policy | None]:
    """Only what the user names is imported or opened, whatever the records call a player."""
    if len(names) > _MAX_OPPONENTS:
        raise ValueError(f"These games have over {_MAX_OPPONENTS} opponents. Pass fewer games.")
    specs = {folded(str(name)): spec for name, spec in fields.items()}
    for name in sorted(specs.keys() - names):
        raise ValueError(f"No opponent is called {brief(name)}. There are {brief(names)}.")
    chosen = (specs.get(name, name if is_built_in(name) else None) for name in names)
    return [
        None if spec is None else enter(spec, allow_pickle=allow_pickle).policy for spec in chosen
    ]


def _recalled(past: Past, game: Game) -> str:
    return str(describe_series(past, game)["last_round"])


def _opening(game: Game) -> str:
    return str((game.chance["first_player"], game.chance["deck_order"][: ROWS + 1]))


def _won(series: Series) -> float:
    players, seat = len(series.holders), series.holders.index(0)
    return float(sum(SHARES[players, game._states["winners"][0], seat] for game in series.games))
