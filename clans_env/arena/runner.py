"""Playing a list of matches, and keeping what is finished whatever happens."""

import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from typing import Any, TypedDict

from tqdm import tqdm

from clans_env.arena import storage
from clans_env.arena.chunk import Chunk, Played
from clans_env.arena.match import Match, Tally
from clans_env.arena.report import Report
from clans_env.arena.workers import play_chunks
from clans_env.game import Game
from clans_env.records import RecordWriter
from clans_env.support.checks import brief
from clans_env.support.files import PathLike, check_outputs
from clans_env.support.signals import uninterrupted

_SAVE_SECONDS = 30.0


class RunOptions(TypedDict, total=False):
    """How matches are played. None of these changes a result."""

    executor: Executor | None  # plays the chunks, and is left running
    progress: bool  # a bar on standard error
    save: PathLike | None  # a JSON file, written as the run goes and when it stops
    resume: bool  # go on from `save`
    record: PathLike | None  # a record file, to which every game is added


class Run:
    def __init__(self, matches: Sequence[Match], suite: str | None = None) -> None:
        self._tallies = {match: Tally(len(match.entrants), match.deals) for match in matches}
        self._suite = suite

    @property
    def games_played(self) -> int:
        return sum(tally.deals * match.players for match, tally in self._tallies.items())

    def report(self) -> Report:
        return Report(self._tallies, self._suite)

    def play(
        self,
        *,
        executor: Executor | None = None,
        progress: bool = False,
        save: PathLike | None = None,
        resume: bool = False,
        record: PathLike | None = None,
    ) -> Report:
        if executor is not None and not callable(getattr(executor, "submit", None)):
            raise ValueError(
                f"executor must be a concurrent.futures.Executor, not {brief(executor)}."
            )
        check_outputs([save, record])
        self._begin(save, resume)
        unsaved, saved_at = False, time.monotonic()
        with ExitStack() as stack:
            writer = None if record is None else stack.enter_context(RecordWriter(record))
            bar = stack.enter_context(self._progress_bar(progress))
            chunks = play_chunks(self._chunks_left(keep_actions=writer is not None), executor)
            stack.enter_context(closing(chunks))
            try:
                for chunk, played in chunks:
                    # Recorded, counted and saved together, so that resuming repeats no record.
                    with uninterrupted():
                        if writer:
                            _record(writer, chunk, played)
                        self._tallies[chunk.match].add(played.tally)
                        unsaved = True
                        if save and (writer or time.monotonic() - saved_at > _SAVE_SECONDS):
                            self.report().write_json(save)
                            unsaved, saved_at = False, time.monotonic()
                        bar.update(played.tally.deals * chunk.match.players)
            finally:
                if save and unsaved:
                    with uninterrupted():
                        self.report().write_json(save)
        return self.report()

    def _progress_bar(self, shown: bool) -> Any:
        return tqdm(
            total=sum(match.deals * match.players for match in self._tallies),
            initial=self.games_played,
            disable=not shown,
            mininterval=0.1 if sys.stderr.isatty() else 10,  # spare a log file
            # No time left is shown: one match's games can cost a thousand times another's.
            bar_format="{l_bar}{bar}| {n:,}/{total:,} games, {elapsed}",
        )

    def _begin(self, save: PathLike | None, resume: bool) -> None:
        if save is None:
            if resume:
                raise ValueError("resume needs save, the JSON file that the run wrote.")
            return
        if resume:
            storage.restore(self._tallies, self._suite, save)
        elif storage.holds_unfinished_run(save):
            raise ValueError(
                f"{str(save)!r} holds an unfinished run. Go on with it by --resume (in Python, "
                "resume=True), delete it, or name another file."
            )

    def _chunks_left(self, keep_actions: bool) -> Iterator[Chunk]:
        for match, tally in self._tallies.items():
            size = match.chunk_size
            for start in range(tally.deals, match.deals, size):
                yield Chunk(match, start, min(start + size, match.deals), keep_actions)


def _record(writer: RecordWriter, chunk: Chunk, played: Played) -> None:
    match = chunk.match
    seatings = [match.seating(chunk.start, chunk.stop, turn) for turn in range(len(played.actions))]
    for place, deal in enumerate(chunk.deals().tolist()):
        for seating, actions in zip(seatings, played.actions, strict=True):
            game = Game(**vars(match.ruleset), seed=deal)
            for action in actions[place]:
                game.step(action)
            writer.write(game, [match.entrants[holder].name for holder in seating[place]])
