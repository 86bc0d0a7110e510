"""One table: a session, what each of its people has been shown, and the task that plays on.

Everything here runs on the event loop, but for the policies, which run in a thread, one at a time.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from clans_env.actions import action_id
from clans_env.play import help_text
from clans_env.play.advice import likeliest, many_equal
from clans_env.play.session import Session
from clans_env.play.web.errors import RefusalError, policy_at_work, refusing
from clans_env.play.web.frames import Film, Json, move_fields, setting
from clans_env.play.web.game_list import GameList
from clans_env.play.web.threads import in_thread
from clans_env.records.format import Record


class Table:
    """`keep` is given each game once, and says whether it could be recorded."""

    def __init__(
        self, session: Session, keep: Callable[[Record], bool], clock: Callable[[], float]
    ) -> None:
        self.session, self.game_list, self.active_at = session, GameList(), clock()
        self._keep, self._clock = keep, clock
        self._version, self._changed = 0, asyncio.Event()
        self._policies_busy = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._game_number, self._closed = 0, False
        # Each of a seat's questions has a number, so an answer that comes twice is refused.
        self._turns = dict.fromkeys(session.people, 0)
        self._begin()

    def state(self, seat: int, game_number: int = 0, frames_known: int = 0) -> Json:
        """Return all that a seat may know, less the frames of this game that it has already."""
        session = self.session
        start = frames_known if game_number == self._game_number else 0
        chosen = session.chosen(seat)
        return {
            "version": self._version,
            "seat": seat,
            "game": self._game_number,
            "setting": setting(session.game, session.names),
            "rules": help_text.rule_paragraphs(session.game),
            "people": session.people,
            "wins": session.wins,
            "start": start,
            "frames": self._films[seat].frames[start:],
            "awaited": session.awaited,
            "question": self._question(seat),
            "chosen": None if chosen is None else move_fields(chosen, session.game),
            "rematch": sorted(self._rematch),
            "trouble": self._trouble,
        }

    async def wait(self, version: int, seconds: float) -> None:
        """Return once the table has changed since `version`, or after `seconds`."""
        if version == self._version and not self._closed:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), seconds)

    def note_shown(self, seat: int, turn: int, hint: bool) -> None:
        self._check_turn(seat, turn)
        self.session.note_shown(seat)
        if hint:
            self.session.note_hint(seat)

    def move(self, seat: int, turn: int, action: object, hint: bool, **timed: float | None) -> None:
        """Only the page knows whether a hint that it asked for has appeared."""
        self._check_turn(seat, turn)
        with refusing(HTTPStatus.BAD_REQUEST):
            self.session.submit(seat, action_id(action), hint=hint, **timed)
        self._turns[seat] += 1
        self._play_on()

    async def hint(self, seat: int, turn: int) -> Json:
        self._check_turn(seat, turn)
        if (seat, turn) not in self._hints:
            async with self._policies_busy:
                self._check_turn(seat, turn)
                game, adviser = self.session.turn_of(seat), self.session.adviser
                with policy_at_work():
                    probs = await in_thread(lambda: adviser.probs(game))
            self._check_turn(seat, turn)
            self._hints[seat, turn] = {
                "method": adviser.method,
                "moves": [{"action": a, "prob": float(probs[a])} for a in likeliest(probs)],
                "many_equal": many_equal(probs),
            }
        return self._hints[seat, turn]

    def ask_for_rematch(self, seat: int, game_number: int) -> None:
        """The next game begins when every person has asked for it."""
        with refusing(HTTPStatus.CONFLICT):
            if game_number != self._game_number or seat in self._rematch:
                raise ValueError("You have asked for that rematch already.")
            self.session.check_rematch()
        self._rematch.add(seat)
        if len(self._rematch) == len(self.session.people):
            self.session.rematch()
            self._begin()
        else:
            self._announce()

    def close(self) -> None:
        """Stop play, keep any game in progress, and release those who wait."""
        if self._task:
            self._task.cancel()
        self._closed = True
        self._keep_game()
        self._announce()

    def _begin(self) -> None:
        self._game_number += 1
        self._films = {seat: Film(self.session.game, seat) for seat in self.session.people}
        self._hints: dict[tuple[int, int], Json] = {}
        self._rematch: set[int] = set()
        self._trouble: str | None = None
        self._kept = False
        self._play_on()

    def _question(self, seat: int) -> Json | None:
        if seat not in self.session.awaited or self._kept:
            return None
        game, turn = self.session.turn_of(seat), self._turns[seat]
        moves = [move_fields(action, game) for action in game.legal_actions()]
        hint, shown = self._hints.get((seat, turn)), self.session.was_shown(seat)
        return {"turn": turn, "moves": moves, "hint": hint, "shown": shown}

    def _check_turn(self, seat: int, turn: int) -> None:
        if self._kept:
            complaint = "This game has ended."
        elif turn < self._turns[seat]:
            complaint = "That turn has been played already."
        elif turn > self._turns[seat] or seat not in self.session.awaited:
            complaint = "It is not your turn. Wait until the table asks you."
        else:
            return
        raise RefusalError(HTTPStatus.CONFLICT, complaint)

    def _play_on(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._play())
        self._announce()

    async def _play(self) -> None:
        session = self.session
        while session.can_move:
            try:
                async with self._policies_busy:
                    with policy_at_work():
                        action = await in_thread(session.choose)
            except RefusalError as error:
                self._keep_game()
                self._trouble = f"This game cannot go on. {error}"
                self._announce()
                return
            session.step(action)
            for film in self._films.values():
                film.add(session.game)
            if session.game.is_over:
                self._keep_game()
            self._announce()

    def _keep_game(self) -> None:
        record, kept_before, self._kept = self.session.record, self._kept, True
        if not kept_before and record.game.actions:
            self.game_list.add(record)
            if not self._keep(record):
                self._trouble = "This game could not be recorded. The server's terminal says why."

    def _announce(self) -> None:
        self._version, self.active_at = self._version + 1, self._clock()
        self._changed.set()
        self._changed = asyncio.Event()
