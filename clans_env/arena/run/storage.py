"""The parts of a results file that say which run it is and how far it got, and reading them."""

import base64
import dataclasses
import json
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from clans_env.agents.text.counts import Replies
from clans_env.arena.match import NUM_COUNTS, WHOLE_WIN, Match, Tallies, Tally
from clans_env.arena.run.recording import Bookmark
from clans_env.arena.stats.luck import luck_record
from clans_env.game.openings import describe_opening
from clans_env.support.checks import brief, folded, printable, whole_number
from clans_env.support.files import JsonTable, PathLike, is_file, user_path
from clans_env.support.parsing import check_version
from clans_env.support.version import __version__

FORMAT, VERSION = "clans-arena", 2
MAX_FILE_BYTES = 2**30

_EDITS = {"source_sha256": "code", "setup": "setup", "play_sha256": "play"}
POLICY_KEYS = ("name", "weights_sha256", *_EDITS, "method")
_DAMAGED = "A match's tally is damaged. Start a new run."
_START_AGAIN = "Resume with what the run began with, or start a new run in another file."


def provenance(tallies: Tallies, suite: str | None) -> dict[str, Any]:
    match = next(iter(tallies))
    entrants = {each.name: each for match in tallies for each in match.entrants}
    deck = {key: list(value) for key, value in dataclasses.asdict(match.ruleset.deck).items()}
    rules: dict[str, object] = {"name": "clans-v1"}
    if match.series > 1:
        rules["series"] = match.series
    if opening := match.ruleset.position:
        rules["position"] = opening.name or describe_opening(match.ruleset)
    return {
        "format": FORMAT,
        "version": VERSION,
        "package_version": __version__,
        "suite": suite,
        "seed": match.seed,
        "rules": rules | {"max_rounds": match.ruleset.max_rounds, "deck": deck},
        "policies": [
            {key: getattr(each, key) for key in POLICY_KEYS} for each in entrants.values()
        ],
    }


def pack(match: Match, tally: Tally) -> dict[str, object]:
    shares = tally.shares[:, : tally.deals]
    data = tally.counts.astype("<i8").tobytes() + shares.astype("<u2").tobytes()
    packed = base64.b64encode(zlib.compress(data)).decode()
    pool = {"pool": describe_pool(match)} if match.pool else {}
    replies = (
        {"replies": list(map(dataclasses.asdict, tally.replies))} if any(tally.replies) else {}
    )
    played = {"deals_played": tally.deals, "tally": packed}
    if match.adjust_luck:
        played["luck"] = base64.b64encode(zlib.compress(tally.luck)).decode()
    return _outline(match) | {"seed": match.seed, "series": match.series} | pool | played | replies


def describe_pool(match: Match) -> dict[str, Any] | None:
    if match.pool is None:
        return None
    members = [entrant.name for entrant in match.entrants[1:]]
    return {"name": match.pool.name, "weights": dict(zip(members, match.pool.weights, strict=True))}


def restore(tallies: Tallies, suite: str | None, path: PathLike, part: str | None) -> Bookmark:
    """Add what `path` holds, or its `part`, to blank tallies, or refuse it and change nothing."""
    with blamed(f"Cannot resume {path}"):
        saved = read(user_path(path))
        saved = saved[part] if part else saved
        edited = _check_same_run(saved, tallies, suite)
        kept = [unpack(*each) for each in zip(saved["matches"], tallies, strict=True)]
        start, counted = bookmark_of(saved)
    for name, what in edited.items():
        message = f"The {what} of {name!r} has changed, so its matches are played again."
        warnings.warn(message, stacklevel=1)
    for (match, tally), more in zip(tallies.items(), kept, strict=True):
        if not any(entrant.name in edited for entrant in match.entrants):
            tally.add(more)
    return Bookmark(start, start if edited else counted)


@contextmanager
def blamed(failure: str) -> Iterator[None]:
    """Turn whatever a bad file causes into one ValueError."""
    try:
        yield
    except (KeyError, TypeError, zlib.error) as error:
        cause = f"It lacks {error}" if isinstance(error, KeyError) else "It is damaged"
        raise ValueError(printable(f"{failure}. {cause}. Start a new run.")) from None
    except ValueError as error:
        raise ValueError(printable(f"{failure}. {error}")) from None


def refuse_unfinished_run(path: PathLike, record: PathLike | None) -> None:
    if _holds_unfinished_run(path, record):
        raise ValueError(
            f"{str(path)!r} holds an unfinished run. Go on with it by --resume (in Python, "
            "resume=True), delete it, or name another file."
        )


def _holds_unfinished_run(path: PathLike, record: PathLike | None) -> bool:
    """Say whether a run has stopped after it counted a game, or added one to `record`."""
    try:
        saved = read(user_path(path))
        begun = any(match["deals_played"] for match in saved["matches"])
        if record is not None and is_file(record) and "record" in saved:
            begun |= user_path(record).stat().st_size > bookmark_of(saved).start
    except (ValueError, KeyError, TypeError):
        return False
    return begun and saved.get("finished") is False


def bookmark_of(saved: Any) -> Bookmark:
    places = saved.get("record", dict.fromkeys(Bookmark._fields, 0))
    return Bookmark(*(whole_number(f"record.{key}", places[key], 0) for key in Bookmark._fields))


def _outline(match: Match) -> JsonTable:
    return {
        "players": match.players,
        "policies": [entrant.name for entrant in match.entrants],
        "deals": match.deals,
        "mixed": match.mixed,
    }


def read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ValueError("There is no such file. Name the JSON file that the run wrote.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        saved = json.loads(path.read_bytes())  # this detects UTF-16 and byte-order marks
    except UnicodeDecodeError as error:
        raise ValueError(f"It is not {error.encoding.upper()} text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        cause = f"It is cut off, or not JSON ({error})"
        raise ValueError(f"{cause}. Name the file that the run wrote.") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError("It holds no arena results. Name the JSON file that the run wrote.")
    check_version(saved.get("version"), VERSION)
    return saved


def check_spelling(saved: Any) -> None:
    for table in (saved, saved["rules"], *saved["policies"], *saved["matches"]):
        for key in table:
            if key != folded(key):  # an optional field would pass for a missing one
                raise ValueError(f"It has no field {brief(key)}. Did you mean {folded(key)!r}?")


def _check_same_run(saved: Any, tallies: Tallies, suite: str | None) -> dict[str, str]:
    """Return the policies that have been edited, and what shows it. Refuse any other change."""
    check_spelling(saved)
    now = provenance(tallies, suite)
    for key in ("suite", "seed"):  # a release changes no game, so the package's version may differ
        _check_same(key, saved[key], now[key])
    _check_same("series", *(dict(run["rules"]).get("series", 1) for run in (saved, now)))
    _check_same("the position", *(dict(run["rules"]).get("position") for run in (saved, now)))
    for key in ("max_rounds", "deck"):
        _check_same(f"rules.{key}", saved["rules"][key], now["rules"][key])
    if suite and len(saved["matches"]) != len(tallies):
        raise ValueError(
            "It was begun with the suite's exploiter and is resumed without, or the reverse. That "
            "depends on whether the policy is marked as costly, so change its `costly`."
        )
    names = ([each["name"] for each in run["policies"]] for run in (saved, now))
    _check_same("policies", *names)
    _check_same("the number of matches", len(saved["matches"]), len(tallies))
    for entry, match in zip(saved["matches"], tallies, strict=True):
        for key, value in _outline(match).items():
            _check_same(key, entry[key], value)
        _check_same("the pool", entry.get("pool"), describe_pool(match))
        _check_same("adjust_luck", "luck" in entry, match.adjust_luck)
    policies = list(zip(saved["policies"], now["policies"], strict=True))
    for old, new in policies:
        if old["weights_sha256"] != new["weights_sha256"]:
            raise ValueError(f"The weights of {new['name']!r} have changed. {_START_AGAIN}")
    return {
        new["name"]: what
        for old, new in policies
        for key, what in reversed(_EDITS.items())
        if old.get(key, new[key]) != new[key]  # earlier releases kept fewer of these
    }


def _check_same(what: str, old: object, new: object) -> None:
    if old != new:
        raise ValueError(
            f"It is from other settings: {what} was {brief(old)} and is now {brief(new)}. "
            f"{_START_AGAIN}"
        )


def unpack(entry: Any, match: Match) -> Tally:
    sides = len(match.sides)
    deals = whole_number("deals_played", entry["deals_played"], 0, match.deals)
    head, size = 8 * sides * NUM_COUNTS, 2 * sides * deals
    data = _inflated(entry["tally"], head + size)
    whole_chunks = deals == match.deals or deals % match.chunk_size == 0
    if whole_chunks:
        tally = Tally(sides, deals, deals)
        tally.counts.flat[:] = np.frombuffer(data[:head], "<i8")
        tally.shares.flat[:] = np.frombuffer(data[head:], "<u2")
        tally.replies = list(map(_unpack_replies, entry.get("replies", []))) or tally.replies
        if match.adjust_luck:
            row = luck_record(len(match.entrants) - 1).itemsize
            tally.luck += _inflated(entry["luck"], row * deals // match.series)
        whole_wins = (tally.shares.sum(axis=0) == WHOLE_WIN * match.players).all()
        if whole_wins and len(tally.replies) == sides:
            return tally
    raise ValueError(_DAMAGED)


def _inflated(text: str, size: int) -> bytes:
    inflater = zlib.decompressobj()
    with suppress(ValueError):
        data = inflater.decompress(base64.b64decode(text), size + 1)
        if inflater.eof and len(data) == size:
            return data
    raise ValueError(_DAMAGED)


def _unpack_replies(saved: Any) -> Replies:
    count = whole_number("replies.count", saved["count"], 0)
    parts = (
        whole_number(f"replies.{key}", saved[key], 0, count) for key in ("invalid", "random_moves")
    )
    return Replies(count, *parts)
