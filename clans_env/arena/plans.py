"""Which matches a cross-table or a mixed table consists of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from clans_env.agents.loading import PolicySpec
from clans_env.arena.entrants import Entrant, enter, named_apart
from clans_env.arena.match import Match
from clans_env.deck import Deck
from clans_env.engine.state import MAX_PLAYERS, MIN_PLAYERS
from clans_env.errors import as_integer, brief, listed, whole_number
from clans_env.settings import Settings, check_seed

DEFAULT_GAMES = 3000
MAX_GAMES = 100_000_000  # of one match
MAX_POLICIES = 64

Policies: TypeAlias = Sequence[PolicySpec] | Mapping[str, PolicySpec]  # a mapping names them
_Named: TypeAlias = tuple[str | None, PolicySpec]


def cross_matches(
    policies: Policies,
    fields: Policies | None,
    num_players: int | Sequence[int],
    games: int,
    seed: int,
    deck: Deck | None,
    max_rounds: int,
    allow_pickle: bool,
) -> list[Match]:
    """Pit each policy against each field or, with no `fields`, against each other policy."""
    single = as_integer(num_players) is not None
    counts = [num_players] if single else listed("num_players", num_players, MAX_POLICIES)
    tables = dict.fromkeys(Settings.of(count, deck, max_rounds) for count in counts)
    if not tables:
        raise ValueError("num_players is empty. List at least one player count.")
    seed = check_seed(seed)
    blanks = [_blank(settings, games, seed) for settings in tables]
    first = _named("policies", policies)
    second = [] if fields is None else _named("fields", fields)
    if not first or not (second if fields is not None else first[1:]):
        raise ValueError("Name at least two policies, or one and a field to play against.")

    # A policy that is both a challenger and a field is entered once, under one name.
    known = set(map(_identity, first))
    specs = first + list({_identity(e): e for e in second if _identity(e) not in known}.values())
    entrants = _enter_all(specs, allow_pickle)
    challengers, keys = entrants[: len(first)], [_identity(each) for each in specs]
    others = {key: entrants[keys.index(key)] for key in map(_identity, second)}
    pairs = [
        (challenger, field)
        for challenger in challengers
        for field in others.values() or [each for each in challengers if each is not challenger]
    ]
    return [replace(blank, entrants=pair) for blank in blanks for pair in pairs]


def mixed_match(
    policies: Policies,
    games: int,
    seed: int,
    deck: Deck | None,
    max_rounds: int,
    allow_pickle: bool,
) -> Match:
    """Give each policy one seat."""
    specs = _named("policies", policies)
    if not MIN_PLAYERS <= len(specs) <= MAX_PLAYERS:
        raise ValueError(
            f"A mixed table needs {MIN_PLAYERS} to {MAX_PLAYERS} policies, one for each seat, "
            f"not {len(specs)}."
        )
    blank = _blank(Settings.of(len(specs), deck, max_rounds), games, check_seed(seed))
    return replace(blank, entrants=tuple(_enter_all(specs, allow_pickle)), mixed=True)


def _blank(settings: Settings, games: int, seed: int) -> Match:
    """Check a match's numbers before any policy, which may be slow to load, is entered."""
    games = whole_number("games", games, 1, MAX_GAMES)
    return Match((), settings, seed, deals=-(-games // settings.num_players))


def _named(what: str, policies: Policies) -> list[_Named]:
    if not isinstance(policies, Mapping):
        return [(None, spec) for spec in listed(what, policies, MAX_POLICIES)]
    for name in listed(what, list(policies), MAX_POLICIES):
        if not isinstance(name, str):
            raise ValueError(f"The keys of {what} are names, so must be text, not {brief(name)}.")
    return list(policies.items())


def _identity(named: _Named) -> object:
    name, spec = named
    return name, spec if isinstance(spec, str) else id(spec)


def _enter_all(specs: list[_Named], allow_pickle: bool) -> list[Entrant]:
    return named_apart([enter(spec, name, allow_pickle=allow_pickle) for name, spec in specs])
