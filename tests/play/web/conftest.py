import json
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from clans_env.game.ruleset import RuleSet
from clans_env.play.web.game_list import GameList
from clans_env.play.web.lobby import Lobby
from clans_env.play.web.server import Server
from clans_env.records import RecordWriter, read_records
from tests.play.web.browser import browser, visit  # noqa: F401 (fixtures)


class Site:
    """A real server on loopback, in a thread."""

    def __init__(self, path, policies=(), records=None, max_rounds=50, port=0, **options):
        options["rules"] = RuleSet.of(2, None, max_rounds)
        self.path, self.lobby = path, Lobby(policies, **{"hint": "counter", "seed": 0} | options)
        self.lobby.writer = RecordWriter(path)
        game_list = GameList.of_file(records) if records else GameList()
        self.lobby.games = game_list.followed_by(path)
        self._server = Server(self.lobby, game_list, "127.0.0.1", port)
        self.address = self._server.address
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join(60)
        assert not self._thread.is_alive()
        self.lobby.writer.close()

    def records(self):
        return list(read_records(self.path))

    def send(self, path, body=None, key=None, **headers):
        """Return the status and the text. With a body it is a POST."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers = {"Content-Type": "application/json"} | headers
        if key:
            headers["Authorization"] = f"Bearer {key}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection = HTTPConnection(urlsplit(self.address).netloc, timeout=120)
        try:
            connection.request("GET" if body is None else "POST", path, data, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def api(self, path, body=None, key=None):
        status, text = self.send(f"/api/{path}", body, key)
        assert status == 200, text
        return json.loads(text)

    def open(self, *seats):
        """Open a table, and return its people's keys. A person's name begins with @."""
        seats = [{"person": each[1:]} if each[0] == "@" else {"policy": each} for each in seats]
        return [key for key in self.api("tables", {"seats": seats})["keys"] if key]

    def turn(self, key):
        """Wait until a seat is asked for a move or its game has ended, and return its state."""
        state = self.api("seat", key=key)
        while not (state["question"] or state["trouble"] or state["frames"][-1]["ending"]):
            state = self.api(f"seat?version={state['version']}", key=key)
        return state

    def answer(self, key, question, choice=0, **more):
        action = question["moves"][choice % len(question["moves"])]["action"]
        self.api("seat/move", {"turn": question["turn"], "action": action, **more}, key)
        return action

    def finish(self, key, choice=0):
        """Play a seat to the end of its game. Return its actions, and its last state."""
        actions = []
        while question := (state := self.turn(key))["question"]:
            actions.append(self.answer(key, question, choice))
        return actions, state


@pytest.fixture
def serve(tmp_path):
    sites = []

    def serve(*policies, path=None, **options):
        sites.append(Site(path or tmp_path / f"games{len(sites)}.jsonl", policies, **options))
        return sites[-1]

    yield serve
    for site in sites:
        site.stop()
