"""The page, and the requests that it makes. A seat's key comes in the Authorization header."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import asdict
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from clans_env.support.checks import import_extra

import_extra("starlette", "web")

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from clans_env.play.review import review
from clans_env.play.web.errors import RefusalError, policy_at_work, refusing
from clans_env.play.web.frames import Json
from clans_env.play.web.game_list import GameList
from clans_env.play.web.guard import is_local, read_body
from clans_env.play.web.lobby import Lobby
from clans_env.play.web.page import page
from clans_env.play.web.table import Table
from clans_env.play.web.threads import in_thread
from clans_env.play.web.viewer import recorded_game
from clans_env.support.checks import as_finite, brief, whole_number

PATIENCE = 8  # seconds for which a request waits. The page takes a longer silence for a fault
REVIEWS_AT_ONCE = 4


class Routes:
    """`game_list` holds the record file's games, which anyone may review.

    The lobby's list, which has the tables' games too, is only for the server's own machine.
    """

    def __init__(self, lobby: Lobby, game_list: GameList) -> None:
        self._lobby, self._game_list = lobby, game_list
        self._page = page("main.js", lobby.offer())
        self._working: dict[Hashable, asyncio.Task[Json]] = {}
        self._reviewing = asyncio.Semaphore(REVIEWS_AT_ONCE)
        self._review_of = lru_cache(maxsize=64)(self._review_game)

    def app(self) -> Starlette:
        routes = [
            Route("/", self._home),
            Route("/api/tables", self._open_table, methods=["POST"]),
            Route("/api/seat", self._watch),
            Route("/api/seat/shown", self._shown, methods=["POST"]),
            Route("/api/seat/move", self._move, methods=["POST"]),
            Route("/api/seat/hint", self._hint, methods=["POST"]),
            Route("/api/seat/rematch", self._rematch, methods=["POST"]),
            Route("/api/games", self._games),
            Route("/api/game", self._game),
            Route("/api/review", self._review, methods=["POST"]),
        ]
        return Starlette(
            routes=routes, exception_handlers={RefusalError: _refuse, HTTPException: _refuse}
        )

    async def _home(self, _: Request) -> Response:
        return HTMLResponse(self._page)

    async def _open_table(self, request: Request) -> Response:
        body = await read_body(request, ["seats"])
        return _json({"keys": await self._lobby.open_table(body["seats"])})

    async def _watch(self, request: Request) -> Response:
        version, game, frames = (_asked(request, name) for name in ("version", "game", "frames"))
        await self._seat(request)[0].wait(version, PATIENCE)
        table, seat = self._seat(request)  # it may have closed meanwhile
        return _json({**table.state(seat, game, frames), "preparing": self._lobby.preparing})

    async def _shown(self, request: Request) -> Response:
        body = await read_body(request, ["turn"], ["hint"])
        table, seat = self._seat(request)
        table.note_shown(seat, _number(body, "turn"), _hinted(body))
        return _json({})

    async def _move(self, request: Request) -> Response:
        body = await read_body(request, ["turn", "action"], ["seconds", "hint"])
        table, seat = self._seat(request)
        timed = {"seconds": _seconds(body["seconds"])} if "seconds" in body else {}
        table.move(seat, _number(body, "turn"), body["action"], _hinted(body), **timed)
        return _json({})

    async def _hint(self, request: Request) -> Response:
        body = await read_body(request, ["turn"])
        table, seat = self._seat(request)
        turn = _number(body, "turn")
        return await self._slowly(request, (table, seat, turn), lambda: table.hint(seat, turn))

    async def _rematch(self, request: Request) -> Response:
        body = await read_body(request, ["game"])
        table, seat = self._seat(request)
        table.ask_for_rematch(seat, _number(body, "game"))
        return _json({})

    async def _games(self, request: Request) -> Response:
        entries = self._game_list_for(request).entries
        seat = self._seat(request)[1] if "authorization" in request.headers else None
        offered = "policies", "player_counts", "preparing"
        offer = {name: getattr(self._lobby, name) for name in offered}
        return _json({"entries": entries, "seat": seat, **offer})

    async def _game(self, request: Request) -> Response:
        record = self._game_list_for(request).record(_asked(request, "game"))
        return _json(await in_thread(lambda: recorded_game(record)))

    def _review_game(self, game_list: GameList, number: int, policy: str, seat: int | None) -> Json:
        return asdict(review(game_list.record(number).game, self._lobby.load(policy), seat=seat))

    async def _review(self, request: Request) -> Response:
        body = await read_body(request, ["game", "policy", "seat"])
        game_list, number = self._game_list_for(request), _number(body, "game")
        players, seat = game_list.record(number).game.num_players, body["seat"]
        with refusing(HTTPStatus.BAD_REQUEST):
            policy = self._lobby.check_policy(body["policy"])
            self._lobby.check_players(policy, players)
            seat = None if seat is None else whole_number("seat", seat, 0, players - 1)
        wanted = game_list, number, policy, seat

        async def work() -> Json:
            async with self._reviewing:
                with policy_at_work():
                    return await in_thread(lambda: self._review_of(*wanted))

        return await self._slowly(request, wanted, work)

    async def _slowly(
        self, request: Request, name: Hashable, work: Callable[[], Coroutine[Any, Any, Json]]
    ) -> Response:
        """Do the work once for all who ask meanwhile. It must keep its own result.

        With `Prefer: respond-async`, a long wait ends in a 202, which means "ask again".
        """

        def forget(done: asyncio.Task[Json]) -> None:
            del self._working[name]
            if not done.cancelled():
                done.exception()  # or asyncio would complain that nobody had looked

        if name not in self._working:
            self._working[name] = asyncio.create_task(work())
            self._working[name].add_done_callback(forget)
        task, hurried = self._working[name], request.headers.get("prefer") == "respond-async"
        await asyncio.wait([task], timeout=PATIENCE if hurried else None)
        return _json(task.result()) if task.done() else _json({}, HTTPStatus.ACCEPTED)

    def _seat(self, request: Request) -> tuple[Table, int]:
        return self._lobby.find(request.headers.get("authorization", "").removeprefix("Bearer "))

    def _game_list_for(self, request: Request) -> GameList:
        if "authorization" in request.headers:
            return self._seat(request)[0].game_list
        return self._lobby.games if is_local(request) else self._game_list


def _json(document: Json, status: int = HTTPStatus.OK) -> Response:
    """Starlette's own would fail on a name in a record that is not valid Unicode."""
    text = json.dumps(document, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def _asked(request: Request, name: str) -> int:
    text = request.query_params.get(name, "0")
    return _number({name: int(text) if text.isdecimal() and len(text) < 20 else text}, name)


def _number(fields: Json, name: str) -> int:
    with refusing(HTTPStatus.BAD_REQUEST):
        return whole_number(name, fields[name], 0)


def _hinted(body: Json) -> bool:
    if not isinstance(hint := body.get("hint", False), bool):
        complaint = f"hint must be true or false, not {brief(hint)}."
        raise RefusalError(HTTPStatus.BAD_REQUEST, complaint)
    return hint


def _seconds(given: object) -> float | None:
    seconds = as_finite(given)
    if given is not None and (seconds is None or seconds < 0):
        complaint = f"seconds must be a number of at least 0, or null, not {brief(given)}."
        raise RefusalError(HTTPStatus.BAD_REQUEST, complaint)
    return seconds


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        complaint = f"{error.detail}. The table is at this server's front page."
        return _json({"error": complaint}, error.status_code)
    assert isinstance(error, RefusalError)
    return _json({"error": str(error)}, error.status)
