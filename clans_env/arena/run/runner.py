"""Playing a list of matches, and keeping what is finished whatever happens."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TypedDict

from tqdm import tqdm

from clans_env.agents.fingerprint import Trial
from clans_env.agents.memories import bytes_per_game
from clans_env.agents.policy import check_players
from clans_env.arena.entrants import tried
from clans_env.arena.match import Match, Tally
from clans_env.arena.run import storage
from clans_env.arena.run.chunk import Chunk
from clans_env.arena.run.recording import Bookmark, Recording
from clans_env.arena.run.report import Report
from clans_env.arena.run.workers import play_chunks
from clans_env.batch.memory import check_room
from clans_env.batch.seated import BYTES_PER_GAME
from clans_env.records.storage import RecordWriter
from clans_env.support.checks import brief
from clans_env.support.files import PathLike, is_file, periodic_save, write_json
from clans_env.support.outputs import ANY_KIND, claim_files
from clans_env.support.signals import uninterrupted

# A save writes the whole run, so a large run saves less often and spends a twentieth on it.
_SAVE_SECONDS, _PLAY_TO_SAVING = 5.0, 20
_STATISTICS_BYTES = 28  # for each deal of the largest match, while its interval is worked out


class RunOptions(TypedDict, total=False):
    """How matches are played. None of these changes a result."""

    executor: Executor | None  # plays the chunks, and is left running
    progress: bool  # a bar on standard error
    save: PathLike | None  # a JSON file, written as the run goes and when it stops
    resume: bool  # go on from `save`
    record: PathLike | None  # a record file, to which every game is added


class Run:
    def __init__(
        self,
        matches: Sequence[Match],
        suite: str | None = None,
        notes: Mapping[str, object] | None = None,
    ) -> None:
        """`notes` are more keys for the run's file."""
        for match in matches:
            for each in match.entrants:
                check_players(each.policy, match.players, each.name)
        _check_room(matches)
        self._tallies = {each: Tally(len(each.sides), each.deals) for each in _tried(matches)}
        self._suite, self._notes = suite, dict(notes or {})
        self._bookmark: Bookmark | None = None
        self._next_save, self._unsaved = 0.0, False

    @property
    def games_played(self) -> int:
        return sum(tally.deals * match.players for match, tally in self._tallies.items())

    def report(self) -> Report:
        return Report(self._tallies, self._suite, self._bookmark)

    def document(self) -> dict[str, object]:
        return self.report()._document() | self._notes

    def restore(self, path: PathLike, part: str | None = None) -> None:
        self._bookmark = storage.restore(self._tallies, self._suite, path, part)

    def play(
        self,
        *,
        executor: Executor | None = None,
        progress: bool = False,
        save: PathLike | None = None,
        resume: bool = False,
        record: PathLike | None = None,
    ) -> Report:
        check_options({"executor": executor, "save": save, "resume": resume})
        with ExitStack() as stack:
            stack.enter_context(claim_files(run_files(save, resume, record)))
            self._begin(save, resume, record)
            recording = None
            if record is not None:
                recording = stack.enter_context(Recording(record, self._bookmark))
                self._bookmark = recording.bookmark
            # An earlier run's results stay until this one has something to put in their place.
            replacing = save is not None and is_file(save) and not resume
            if not replacing:
                self._save_for_now(save, recording)
            bar = stack.enter_context(self._progress_bar(progress))
            chunks = play_chunks(self._chunks_left(keep_actions=record is not None), executor)
            stack.enter_context(closing(chunks))
            try:
                for chunk, played in chunks:
                    with uninterrupted():
                        if replacing:
                            self._save_for_now(save, recording)
                        if recording:
                            recording.add(chunk, played)
                            self._bookmark = recording.bookmark
                        self._tallies[chunk.match].add(played.tally)
                        replacing, self._unsaved = False, True
                        if time.monotonic() >= self._next_save:
                            self._save_for_now(save, recording)
                        bar.update(played.tally.deals * chunk.match.players)
            finally:
                if self._unsaved:
                    self._save_at_last(save, recording)
        return self.report()

    def _save_for_now(self, save: PathLike | None, recording: Recording | None) -> None:
        began = time.monotonic()
        with periodic_save():
            self._save(save, recording)
        now = time.monotonic()
        self._next_save = now + max(_SAVE_SECONDS, _PLAY_TO_SAVING * (now - began))

    def _save_at_last(self, save: PathLike | None, recording: Recording | None) -> None:
        try:
            self._save(save, recording)
        except OSError as error:
            if (report := self.report()).results:  # the caller gets no report, but sees this
                error.add_note(f"The results were:\n{report}")
            raise

    def _save(self, save: PathLike | None, recording: Recording | None) -> None:
        if save is None:
            return
        with uninterrupted():
            if recording:
                recording.sync()
            write_json(save, self.document())
            self._unsaved = False

    def _progress_bar(self, shown: bool) -> tqdm:
        return tqdm(
            total=sum(match.deals * match.players for match in self._tallies),
            initial=self.games_played,
            disable=not shown,
            mininterval=0.1 if sys.stderr.isatty() else 10,  # spare a log file
            # No time left is shown: one match's games can cost a thousand times another's.
            bar_format="{l_bar}{bar}| {n:,}/{total:,} games, {elapsed}",
        )

    def _begin(self, save: PathLike | None, resume: bool, record: PathLike | None) -> None:
        if save is None:
            return
        if resume:
            self.restore(save)
        else:
            storage.refuse_unfinished_run(save, record)

    def _chunks_left(self, keep_actions: bool) -> Iterator[Chunk]:
        for match, tally in self._tallies.items():
            size = match.chunk_size
            for start in range(tally.deals, match.deals, size):
                yield Chunk(match, start, min(start + size, match.deals), keep_actions)


def check_options(options: RunOptions) -> None:
    for name in sorted(options.keys() - RunOptions.__optional_keys__):
        raise TypeError(f"There is no keyword argument {name!r}.")
    executor = options.get("executor")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise ValueError(f"executor must be a concurrent.futures.Executor, not {brief(executor)}.")
    if options.get("resume") and options.get("save") is None:
        raise ValueError("resume needs save, the JSON file that the run wrote.")


def check_fresh_start(save: PathLike | None, record: PathLike | None) -> None:
    """Refuse now, before other long work, the files that a new run would refuse."""
    if save is not None:
        storage.refuse_unfinished_run(save, record)
    if record is not None and is_file(record):
        RecordWriter(record).close()


def run_files(
    save: PathLike | None, resume: bool, record: PathLike | None
) -> list[tuple[PathLike | None, str | None]]:
    """Return a run's files as `claim_files` takes them."""
    return [(save, ANY_KIND if resume else storage.FORMAT), (record, ANY_KIND)]


def _check_room(matches: Sequence[Match]) -> None:
    sizes = [2 * len(match.sides) * match.deals for match in matches]
    # The tallies, and a copy of them while they are saved or read.
    needed = 2 * sum(sizes) + _STATISTICS_BYTES * max(match.deals for match in matches)
    check_room(sum(match.deals * match.players for match in matches), needed, "Play fewer games.")
    for match in matches:
        at_once = min(match.chunk_size, match.deals) // match.series
        memories = bytes_per_game([each.policy for each in match.entrants], match.seats_held)
        remedy = (
            f"That many are played at once, with the memories of {' and '.join(match.sides)}. "
            "Play fewer games, or make those memories smaller."
        )
        check_room(at_once, at_once * (memories + BYTES_PER_GAME), remedy)


def _tried(matches: Sequence[Match]) -> list[Match]:
    """Fingerprint each entrant once, at each of the player counts that it plays."""
    entrants = {each.name: each for match in matches for each in match.entrants}
    trials: dict[str, dict[int, Trial]] = {name: {} for name in entrants}
    for match in matches:
        for each in match.entrants:
            trial = Trial.before(match.ruleset, match.deals * match.players, match.series)
            trials[each.name].setdefault(match.players, trial)
    known = {name: tried(each, list(trials[name].values())) for name, each in entrants.items()}
    return [replace(m, entrants=tuple(known[each.name] for each in m.entrants)) for m in matches]
