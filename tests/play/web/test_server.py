"""The server, as a page or any other client meets it."""

import json
import logging
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from starlette.datastructures import Headers
from starlette.requests import Request as Incoming

from clans_env import Phase
from clans_env.cli import main
from clans_env.game.replay import replay
from clans_env.play.review import Review, select, summarise
from clans_env.play.web import lobby, routes
from clans_env.play.web.guard import Guard, is_local
from clans_env.records import read_records
from tests.play.web.conftest import Site

ROOT = Path(__file__).parents[3]
RECORDS = ROOT / "tests" / "data" / "records_v1.jsonl"


class Stuck:
    entered, released = threading.Semaphore(0), threading.Event()

    def act(self, observations, masks, rng):
        self.entered.release()
        assert self.released.wait(300)
        return masks.argmax(axis=1)


class Endless:
    entered = threading.Event()

    def act(self, observations, masks, rng):
        self.entered.set()
        threading.Event().wait()


class Broken:
    def act(self, observations, masks, rng):
        raise RuntimeError("my cards are 5 1 2 4")


def at_placement(site, *seats):
    """Open a table of people, play its extra, and return its keys."""
    keys = site.open(*seats)
    first = keys[site.api("seat", key=keys[0])["frames"][0]["first"]]
    site.answer(first, site.turn(first)["question"])
    for key in keys:
        assert site.turn(key)["question"]["moves"][0]["kind"] == "Place"
    return keys


def test_a_game_its_hints_and_its_rematch_are_recorded(serve):
    site = serve(max_rounds=2)
    (key,) = site.open("counter", "@Zoë", "random")
    question = site.turn(key)["question"]
    hint = site.api("seat/hint", {"turn": 0}, key)
    assert {each["action"] for each in hint["moves"]} <= {m["action"] for m in question["moves"]}
    assert site.turn(key)["question"]["hint"] == hint
    actions = [site.answer(key, question, hint=True), *site.finish(key)[0]]
    site.api("seat/rematch", {"game": 1}, key)
    assert site.send("/api/seat/rematch", {"game": 1}, key)[0] == 409
    assert site.finish(key)[1]["game"] == 2
    first, second = site.records()
    assert first.players == ("counter", "Zoë", "random")
    assert [first.game.actions[each.move] for each in first.human_moves] == actions
    assert [each.hint for each in first.human_moves] == [True] + [False] * (len(actions) - 1)
    assert not any(each.hint for each in second.human_moves)


def test_a_rematch_waits_for_everyone(serve):
    site = serve(max_rounds=1)
    keys = site.open("@A", "@B")
    with ThreadPoolExecutor() as pool:
        list(pool.map(site.finish, keys))
    site.api("seat/rematch", {"game": 1}, keys[1])
    state = site.api("seat", key=keys[0])
    assert (state["game"], state["rematch"]) == (1, [1])
    site.api("seat/rematch", {"game": 1}, keys[0])
    assert site.api("seat", key=keys[1])["game"] == 2


def test_what_a_seat_is_sent_does_not_depend_on_another_seats_cards(serve):
    transcripts = []
    for choice in (0, 77):
        site = serve(hint="champion")
        mine, theirs = at_placement(site, "@A", "@B")
        site.answer(theirs, site.turn(theirs)["question"], choice)
        question = site.turn(mine)["question"]
        hint = site.api("seat/hint", {"turn": question["turn"]}, mine)
        site.answer(mine, question)
        state = site.api("seat", key=mine)
        while state["frames"][-1]["phase"] != "guessing":
            state = site.api(f"seat?version={state['version']}", key=mine)
        others = [site.send(path, key=mine) for path in ("/", "/api/games", "/api/game?game=1")]
        assert others[-1][0] == 404
        assert site.send("/api/review", {"game": 1, "policy": "random", "seat": 0}, mine)[0] == 404
        transcripts.append(json.dumps([question, hint, state, others]))
        (table,) = site.lobby._tables
        for secret in (theirs, mine, table.session.game._states["seed"][0]):
            assert str(secret) not in transcripts[-1]
    assert transcripts[0] == transcripts[1]


def test_keys_owe_nothing_to_the_seed(serve):
    sites = serve(), serve()
    keys = [site.open("@A", "@B") for site in sites]
    assert len({*keys[0], *keys[1]}) == 4
    assert min(map(len, keys[0])) >= 32
    assert sites[0].send("/api/seat", key=keys[1][0])[0] == 404
    assert sites[0].send("/api/seat")[0] == 404


def test_bad_requests_are_explained_and_change_nothing(serve):
    site = serve()
    keys = at_placement(site, "@A", "@B")
    early, late = sorted(keys, key=lambda key: site.turn(key)["question"]["turn"])
    site.answer(early, site.turn(early)["question"])  # it waits for the first player's
    before = [site.api("seat", key=key) for key in keys]
    move, person = "/api/seat/move", {"person": ""}
    for path, body, key, status, words in [
        (move, {"turn": 0, "action": 5}, early, 409, "played already"),
        (move, {"turn": 1, "action": 5}, early, 409, "not your turn"),
        ("/api/seat/hint", {"turn": 1}, early, 409, "not your turn"),
        (move, {"turn": 0, "action": 0}, late, 409, "played already"),
        (move, {"turn": 1, "action": 0}, late, 400, "time to place"),
        (move, {"turn": 1, "action": 999}, late, 400, "whole number"),
        (move, {"turn": 1, "action": True}, late, 400, "whole number"),
        (move, {"turn": "1", "action": 5}, late, 400, "whole number"),
        (move, {"turn": 1, "action": 5, "seconds": -1}, late, 400, "at least 0, or null"),
        (move, {"turn": 1, "action": 5, "seconds": "1"}, late, 400, "at least 0, or null"),
        (move, {"turn": 1, "action": 5, "hint": 1}, late, 400, "true or false"),
        (move, {"turn": 1}, late, 400, "lacks 'action'"),
        (move, {"turn": 1, "action": 5, "seat": 0}, late, 400, "no field 'seat'"),
        (move, [], late, 400, "must have the fields"),
        (move, b"\xff{", late, 400, "must be JSON"),
        (move, b"[" * 5000, late, 400, "nests"),
        (move, b" " * 9000, late, 413, "at most 8192"),
        (move, None, late, 405, "Method Not Allowed"),
        ("/api/seat/rematch", {"game": 1}, late, 409, "not over"),
        ("/api/seat?frames=-1", None, late, 400, "whole number"),
        ("/static/../page.py", None, None, 404, "Not Found"),
        ("/api/tables", {"seats": [person]}, None, 400, "2 to 5 seats"),
        ("/api/tables", {"seats": [person] * 6}, None, 400, "the most is 5"),
        ("/api/tables", {"seats": [{"policy": "random"}] * 2}, None, 400, "a person"),
        ("/api/tables", {"seats": [person, {}]}, None, 400, "a person or a policy"),
        ("/api/tables", {"seats": [person, {"person": "\ud800"}]}, None, 400, "printable"),
        ("/api/tables", {"seats": [person, {"person": "x" * 41}]}, None, 400, "at most 40"),
    ]:
        answer = site.send(path, body, key)
        assert (answer[0], words in json.loads(answer[1])["error"]) == (status, True), answer
    assert site.send(move, {"turn": 1, "action": 5}, late, Content_Type="text/plain")[0] == 415
    assert [site.api("seat", key=key) for key in keys] == before
    assert len(site.lobby._tables) == 1


def test_a_name_may_have_the_spaces_and_joiners_of_its_language(serve):
    names = [
        "\u5c71\u7530\u3000\u592a\u90ce",
        "Jean\xa0Paul",
        "\u0639\u0644\u06cc\u200c\u0631\u200f",
    ]
    site = serve()
    site.api("tables", {"seats": [{"person": name} for name in [*names, "\u3000\u200d"]]})
    (table,) = site.lobby._tables
    assert table.session.record.players == (*names, "human")
    assert [
        len(list(select([summarise(1, table.session.record)], typed)))
        for typed in ("\u5c71\u7530 \u592a\u90ce", "jean paul", "\u0639\u0644\u06cc\u0631", "jean")
    ] == [1, 1, 1, 0]


def test_a_request_cannot_name_a_file_or_a_module(serve):
    site = serve(records=RECORDS)
    weights = str(ROOT / "tests" / "data" / "weights_v1_mlp.npz")
    for policy in (weights, f"{__name__}:Broken", "search:999999", ["random"]):
        for path, body in [
            ("tables", {"seats": [{"person": ""}, {"policy": policy}]}),
            ("review", {"game": 1, "policy": policy, "seat": None}),
        ]:
            status, text = site.send(f"/api/{path}", body)
            assert (status, "not on offer" in text) == (400, True)
    assert serve(weights).open("@A", weights)


def test_a_review_is_made_for_the_seat_and_the_policy_that_are_asked(serve, monkeypatch):
    asked = []

    def spy(game, policy, seat):
        asked.append((game.num_players, type(policy).__name__, seat))
        return Review((), (), (), {})

    monkeypatch.setattr(routes, "review", spy)
    site = serve(records=RECORDS)
    for seat in (1, None, 1):
        site.api("review", {"game": 2, "policy": "counter", "seat": seat})
    assert site.send("/api/review", {"game": 2, "policy": "counter", "seat": 3})[0] == 400
    assert asked == [(3, "CounterPolicy", 1), (3, "CounterPolicy", None)]


def test_other_origins_and_host_names_are_refused(serve):
    site, body = serve(), {"seats": [{"person": ""}] * 2}
    for headers in [
        {"Host": "elsewhere.invalid"},
        {"Host": "localhost.elsewhere.invalid", "Origin": "http://localhost.elsewhere.invalid"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ]:
        assert site.send("/api/tables", body, **headers)[0] == 403
    assert not site.lobby._tables
    assert site.send("/api/tables", body, Origin=site.address[:-1])[0] == 200
    assert site.send("/", Sec_Fetch_Site="cross-site")[0] == 200  # a link in a message


def test_a_server_for_other_machines_goes_by_addresses_and_its_own_name():
    hosts = ["192.0.2.7:80", "[2001:db8::1]:80", socket.gethostname(), "elsewhere.invalid"]

    def heard(bound):
        guard = Guard(None, bound)
        return [guard._complaint(Headers({"host": host}), "/") is None for host in hosts]

    assert heard("0.0.0.0") == [True, True, True, False]
    assert heard("127.0.0.1")[:2] == [False, False]


def test_tables_are_limited_and_expire(serve, monkeypatch):
    monkeypatch.setattr(lobby, "MAX_TABLES", 2)
    now = [0.0]
    site, body = serve(max_rounds=1, clock=lambda: now[0]), {"seats": [{"person": ""}] * 2}
    idle, _ = at_placement(site, "@Idle", "@B")
    now[0] = 3600
    (done,) = site.open("@Done", "random")
    assert site.send("/api/tables", body)[0] == 503
    site.finish(done)
    (fresh,) = site.open("@Fresh", "random")  # a finished table makes way
    now[0] = lobby.IDLE_HOURS * 3600 + 1
    assert [site.send("/api/seat", key=key)[0] for key in (idle, done, fresh)] == [404, 404, 200]
    kept = [(record.players[0], record.game.is_over) for record in site.records()]
    assert kept == [("Done", True), ("Idle", False)]


def test_fifty_tables_finish_their_own_games_beside_stuck_ones(serve):
    site, stuck = serve(f"{__name__}:Stuck", max_rounds=1), 45  # more than a usual pool of threads
    Stuck.released.clear()

    def play(number):
        return site.finish(*site.open("random", f"@P{number}"), choice=number)[0]

    def stall(_):
        (key,) = site.open(f"{__name__}:Stuck", "@Patient")
        if question := site.api("seat", key=key)["question"]:
            site.answer(key, question)
            site.answer(key, site.turn(key)["question"])
        assert Stuck.entered.acquire(timeout=120)
        return key

    try:
        with ThreadPoolExecutor(50) as pool:
            waiting = list(pool.map(stall, range(stuck)))
            played = list(pool.map(play, range(50)))
        records = site.records()
    finally:
        Stuck.released.set()
    assert len(records) == 50
    for record in records:
        movers = [game.to_move for game in replay(record.game)]
        own = [action for action, seat in zip(record.game.actions, movers, strict=False) if seat]
        assert record.game.is_over
        assert own == played[int(record.players[1][1:])]
    assert len({record.players for record in records}) == 50
    assert site.finish(waiting[0])[1]["frames"][-1]["ending"]


def test_a_policys_failure_is_told_without_its_secrets(serve, caplog):
    site = serve(f"{__name__}:Broken")
    _, state = site.finish(*site.open(f"{__name__}:Broken", "@A"))
    assert "A policy failed" in state["trouble"]
    assert "5 1 2 4" not in json.dumps(state)
    assert "5 1 2 4" in caplog.text


def test_games_are_recorded_after_the_file_is_replaced(serve):
    site = serve(max_rounds=1)
    site.finish(*site.open("@A", "random"))
    (edited := site.path.with_name("edited")).write_text(
        site.path.read_text().replace('"A"', '"C"')
    )
    edited.replace(site.path)
    site.finish(*site.open("@B", "random"))
    assert [record.players[0] for record in site.records()] == ["C", "B"]


def test_a_review_under_way_does_not_trouble_a_stop(serve, caplog, monkeypatch):
    site = serve(f"{__name__}:Endless", records=RECORDS)
    monkeypatch.setattr(logging.getLogger("uvicorn"), "propagate", True)
    with ThreadPoolExecutor() as pool:
        body = {"game": 1, "policy": f"{__name__}:Endless", "seat": None}
        answer = pool.submit(site.send, "/api/review", body)
        assert Endless.entered.wait(120)
        site.stop()
        assert answer.result() == (503, '{"error":"The server has stopped."}')
    assert not caplog.text


def test_games_that_end_here_are_listed_only_to_this_machine(serve, monkeypatch):
    def local(client):
        return is_local(
            Incoming({"type": "http", "client": (client, 1), "server": ("192.0.2.1", 2)})
        )

    assert [local(each) for each in ("::1", "192.0.2.1", "192.0.2.7")] == [True, True, False]
    site = serve(max_rounds=1, records=RECORDS)
    site.finish(*site.open("@Ada", "random"))
    assert site.api("game?game=5")["setting"]["names"] == ["Ada", "random"]
    monkeypatch.setattr(routes, "is_local", lambda _: False)
    assert len(site.api("games")["entries"]) == 4
    assert site.send("/api/game?game=5")[0] == 404


def test_a_restart_lists_the_recorded_games_once_and_only_to_this_machine(
    serve, monkeypatch, tmp_path
):
    first, second, *_ = RECORDS.read_text().splitlines()
    (path := tmp_path / "kept.jsonl").write_text(f"{first}\n{second}\n")
    sites = [serve(path=path, records=records) for records in (None, path, RECORDS)]
    assert [len(site.api("games")["entries"]) for site in sites] == [2, 2, 6]
    (damaged := tmp_path / "damaged.jsonl").write_text(f"{first}\nnonsense\n{second}\n")
    with pytest.warns(UserWarning, match="line 2.* not listed"):
        assert len(serve(path=damaged).api("games")["entries"]) == 1
    monkeypatch.setattr(routes, "is_local", lambda _: False)
    assert [len(site.api("games")["entries"]) for site in sites] == [0, 2, 4]


def test_a_game_that_the_disk_refuses_is_written_later(serve, monkeypatch):
    def refuse(**_):
        raise OSError("The disk is full.")

    site = serve(max_rounds=1)
    with monkeypatch.context() as patch:
        patch.setattr(site.lobby.writer, "write", refuse)
        assert "could not be recorded" in site.finish(*site.open("@A", "random"))[1]["trouble"]
    site.finish(*site.open("@B", "random"))
    assert [record.players[0] for record in site.records()] == ["A", "B"]


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_the_command_serves_on_loopback_and_records_what_it_interrupts(tmp_path):
    path = tmp_path / "games.jsonl"
    command = [sys.executable, "-m", "clans_env", "web", "--port", "0", "--record", path]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            headers, opener = {"Content-Type": "application/json"}, build_opener(ProxyHandler({}))

            def api(path, body=None):
                data = body and json.dumps(body).encode()
                with opener.open(Request(f"{address}api/{path}", data, headers)) as response:
                    return json.load(response)

            for key in api("tables", {"seats": [{"person": ""}] * 2})["keys"]:
                headers["Authorization"] = f"Bearer {key}"
                if (state := api("seat"))["question"]:
                    api("seat/move", {"turn": 0, "action": 0})
                    while state["frames"][-1]["phase"] == "extra":
                        state = api(f"seat?version={state['version']}")
                    break
        finally:
            server.send_signal(signal.SIGTERM)
    (record,) = read_records(path)
    assert (server.returncode, record.players) == (0, ("human", "human"))
    assert (record.game.phase, len(record.human_moves)) == (Phase.PLACEMENT, 1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--port", "70000"], "--port must be"),
        (["--host", " "], "--host is empty"),
        (["--policy", "nobody"], "no built-in policy"),
        (["--max-rounds", "0"], "max_rounds must be"),
        ([str(ROOT / "README.md")], "line 1"),
        (["--record", str(ROOT / "tests")], "not a regular file"),
    ],
)
def test_bad_arguments_are_refused_at_once(args, message, capsys):
    assert main(["web", *args]) == 1
    assert message in capsys.readouterr().err


def test_a_busy_port_and_a_missing_extra_are_explained(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert main(["web", "--port", str(busy.getsockname()[1])]) == 1
    assert "Name another --host or --port" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "clans_env.play.web.server")
    assert main(["web"]) == 1
    assert 'pip install ".[web]"' in capsys.readouterr().err


def test_a_labelled_policy_is_offered_and_recorded_by_its_label(tmp_path):
    site = Site(tmp_path / "games.jsonl", ["mine=counter"], max_rounds=1)
    try:
        assert site.lobby.offer()["policies"][0] == "mine"
        assert type(site.lobby.load("mine")) is type(site.lobby.load("counter"))
        site.finish(*site.open("@Ada", "mine"))
    finally:
        site.stop()
    assert [record.players for record in site.records()] == [("Ada", "mine")]
    with pytest.raises(ValueError, match="Two policies are called 'mine'"):
        Site(tmp_path / "other.jsonl", ["mine=counter", "mine=random"])


def test_the_duelist_sits_hints_and_reviews_at_two_players_alone(serve):
    site = serve(hint="duelist", max_rounds=1)
    status, text = site.send(
        "/api/tables", {"seats": [{"person": ""}, *[{"policy": "duelist"}] * 2]}
    )
    assert status == 400 and "does not play at 3 players" in text
    for seats in (["duelist"], ["counter", "counter"]):
        (key,) = site.open("@Ada", *seats)
        site.turn(key)
        assert site.api("seat/hint", {"turn": 0}, key)["moves"]
        site.finish(key)
        status, text = site.send("/api/review", {"game": 1, "policy": "duelist", "seat": 0}, key)
        assert status == (200 if seats == ["duelist"] else 400), text
