"""Playing a list of matches, and keeping what is finished whatever happens."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from typing import TypedDict

from clans_env.arena import resuming
from clans_env.arena.chunk import Chunk, Played
from clans_env.arena.dispatch import play_chunks
from clans_env.arena.interrupts import uninterrupted
from clans_env.arena.match import Match
from clans_env.arena.progress import ProgressBar
from clans_env.arena.report import Report
from clans_env.arena.tally import Score
from clans_env.errors import brief
from clans_env.files import PathLike, check_outputs
from clans_env.game import Game
from clans_env.records import RecordWriter

_SAVE_SECONDS = 30.0


class RunOptions(TypedDict, total=False):
    """How matches are played. None of these changes a result."""

    executor: Executor | None  # plays the chunks, and is left running
    progress: bool  # a bar on standard error
    save: PathLike | None  # a JSON file, written as the run goes and when it stops
    resume: bool  # go on from `save`
    record: PathLike | None  # a record file, to which every game is added


class Tournament:
    def __init__(self, matches: Sequence[Match], suite: str | None = None) -> None:
        self._scores = [Score(match) for match in matches]
        self._suite = suite

    @property
    def games_played(self) -> int:
        return sum(score.tally.deals * score.match.settings.num_players for score in self._scores)

    def report(self) -> Report:
        return Report(self._scores, self._suite)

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
            bar = None
            if progress:
                total = sum(s.match.deals * s.match.settings.num_players for s in self._scores)
                bar = stack.enter_context(closing(ProgressBar(total, self.games_played)))
            chunks = play_chunks(self._chunks_left(keep_actions=writer is not None), executor)
            stack.enter_context(closing(chunks))
            try:
                for chunk, played in chunks:
                    # Recorded, counted and saved together, so that resuming repeats no record.
                    with uninterrupted():
                        if writer:
                            _record(writer, chunk, played)
                        next(s for s in self._scores if s.match is chunk.match).add(played.tally)
                        unsaved = True
                        if save and (writer or time.monotonic() - saved_at > _SAVE_SECONDS):
                            self.report().write_json(save)
                            unsaved, saved_at = False, time.monotonic()
                        if bar:
                            bar.advance(played.tally.deals * chunk.match.settings.num_players)
            finally:
                if save and unsaved:
                    with uninterrupted():
                        self.report().write_json(save)
        return self.report()

    def _begin(self, save: PathLike | None, resume: bool) -> None:
        if save is None:
            if resume:
                raise ValueError("resume needs save, the JSON file that the run wrote.")
            return
        if resume:
            resuming.restore(self._scores, self._suite, save)
        elif resuming.holds_unfinished_run(save):
            raise ValueError(
                f"{str(save)!r} holds an unfinished run. Go on with it by --resume (in Python, "
                "resume=True), delete it, or name another file."
            )

    def _chunks_left(self, keep_actions: bool) -> Iterator[Chunk]:
        for score in self._scores:
            match, size = score.match, score.match.chunk_size
            for start in range(score.tally.deals, match.deals, size):
                yield Chunk(match, start, min(start + size, match.deals), keep_actions)


def _record(writer: RecordWriter, chunk: Chunk, played: Played) -> None:
    match, settings = chunk.match, chunk.match.settings
    seatings = [match.seating(chunk.start, chunk.stop, turn) for turn in range(len(played.actions))]
    for place, deal in enumerate(chunk.deals().tolist()):
        for seating, actions in zip(seatings, played.actions, strict=True):
            game = Game(
                settings.num_players, seed=deal, deck=settings.deck, max_rounds=settings.max_rounds
            )
            for action in actions[place]:
                game.step(action)
            writer.write(game, [match.entrants[holder].name for holder in seating[place]])
