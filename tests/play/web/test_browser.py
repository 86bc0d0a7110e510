"""Playing in a real browser."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from clans_env import Place, decode_action
from tests.play.web.browser import LAPTOP, MARKUP, PHONE, check_fit, named, press, stage, stop_clock
from tests.play.web.tables import SECOND_IN_ROUND_1, asks, peoples_moves, play_until

ROOT = Path(__file__).parents[3]


def click_through(page, doing):
    if doing == "Place":
        for value in (5, 1, 2, 4):
            press(named(page, f"Explorer {value}"))
        press(named(page, "Place"))
    elif doing == "Guess":
        press(page.locator("button.place").first)
        press(page.get_by_role("button", name="Guess 3"))
    else:
        press(page.locator(".add, button.place, .dock .main").first)


def type_through(page, doing):
    if doing in ("Guess", "Reveal"):
        clan, row = page.locator("button.place").first.get_attribute("data-key").split()
        page.keyboard.type(f"{clan}{row}3" if doing == "Guess" else row)
    elif doing == "AddExtra":
        page.keyboard.type(page.locator(".add").first.get_attribute("data-key")[-1])
    else:
        for key in ["5", "3", "Backspace", "1", "2", "4"] * (doing == "Place") + ["Enter"]:
            page.keyboard.press(key)


@pytest.mark.parametrize(
    ("players", "size", "move"), [(2, PHONE, click_through), (5, LAPTOP, type_through)]
)
def test_a_whole_game_and_a_rematch(serve, visit, players, size, move):
    site = serve("random", max_rounds=2)
    page = visit(site.address, size)
    expect(page.locator(".pitch")).to_contain_text("Ties cancel")
    expect(page.locator("option:checked").nth(1)).to_have_text("random (bot: very easy)")
    named(page, f"{players} players").click()
    named(page, "Start the game").click()
    stages = set()
    while (doing := stage(page)) != "over":
        if doing not in stages:
            check_fit(page)
        if doing == "paused":
            expect(page.locator(".result")).to_have_count(4)
        stages.add(doing)
        move(page, doing)
        assert not page.get_by_text("was refused").count()
    assert stages >= {"Place", "Guess", "paused"}

    (record,) = site.records()
    game = record.game
    assert (game.is_over, record.players) == (True, ("human",) + ("random",) * (players - 1))
    moves = [decode_action(game.actions[each.move]) for each in record.human_moves]
    assert [each for each in moves if isinstance(each, Place)] == [Place([5, 1, 2, 4])] * 2
    assert {getattr(each, "value", 3) for each in moves} == {3}
    for seat, count in enumerate(game.view().backpacks):
        expect(page.locator(".head").nth(seat).locator(".earned")).to_have_count(count)
    page.clock.fast_forward(500)
    page.keyboard.press("Enter")
    expect(page.locator("aside")).to_contain_text("Game 2")
    expect(page.locator(".score li").nth(1)).to_have_text(
        f"random (clan 1): {game.winners.count(1)} won"
    )


def test_two_people_place_at_once_and_lose_nothing(serve, visit):
    site = serve()
    host = visit(site.address)
    named(host, "2 players").click()
    host.get_by_label("Who plays clan 1").select_option("A person")
    host.get_by_label("Name of clan 1").fill(MARKUP)
    named(host, "Start the game").click()
    guest = visit(host.get_by_label("Link of clan 1").input_value(), PHONE)
    host.reload()  # the links are still there
    named(host, "Sit here", "link").first.click()
    expect(host.locator(".head .name").nth(1)).to_have_text(MARKUP)
    hosts_first = host.locator(".head").first.locator(".first").count()
    first, second = (host, guest) if hosts_first else (guest, host)
    click_through(first, stage(first))

    # One begins to place and reloads. The other, whose turn the engine has not reached, finishes.
    assert stage(first) == stage(second) == "Place"
    first.keyboard.type("34")
    click_through(second, "Place")
    expect(second.locator(".prompt")).to_contain_text(
        "Waiting for clan 0" if hosts_first else f"Waiting for {MARKUP} (clan 1)"
    )
    for page, values in ((first, "34"), (second, "5124")):
        page.reload()
        expect(page.locator(".board .card b")).to_have_text(list(values))

    # The second misses the first's moves, and catches up.
    second.context.set_offline(True)
    first.keyboard.type("12\n")
    assert stage(first) == "Guess"
    press(named(first, "Hint"))
    expect(second.get_by_role("alert")).to_contain_text("connection is lost")
    press(first.locator(".hint button").first)
    expect(first.locator(".bubble")).to_have_count(1)
    second.context.set_offline(False)
    assert stage(second) == "Guess"
    first.reload()
    expect(first.locator(".log")).to_contain_text("You guessed")
    site.stop()
    (record,) = site.records()
    assert record.game.actions[1:3] == (Place([3, 4, 1, 2]).id, Place([5, 1, 2, 4]).id)
    assert [each.hint for each in record.human_moves] == [False, False, False, True]


def test_opponents_moves_are_shown_one_at_a_time(serve, visit):
    site = serve(max_rounds=1)
    (key,) = site.open("@A", "random", "random")
    page = visit(f"{site.address}#seat={key}", pace="normal")
    stop_clock(page)
    page.locator(".dock").wait_for()
    _, state = site.finish(key)
    guesses = [frame for frame in state["frames"] if frame["phase"] == "guessing"][1:]
    while not page.locator(".bubble").count():
        page.clock.run_for(300)
    for frame in guesses[:3]:
        expect(page.locator(".caption")).to_have_text(frame["told"][0])
        page.clock.run_for(1950)


def test_each_tab_keeps_its_seat_and_every_table_its_links(serve, visit):
    site, links = serve(), []
    host = visit(site.address)
    for name in ("Ada", "Bo"):
        host.get_by_label("Who plays clan 1").select_option("A person")
        host.get_by_label("Name of clan 0").fill(name)
        named(host, "Start the game").click()
        links.append(host.get_by_label("Link of clan 1").input_value())
        named(host, "New table", "link").click()
    named(host, "Links of table 1: Ada, clan 1", "link").click()
    expect(host.get_by_label("Link of clan 1")).to_have_value(links[0])
    named(host, "Sit here", "link").first.click()
    seat = host.locator(".head:has(.you) h3")
    expect(seat).to_have_text("Clan 0")
    guest = visit(links[0], beside=host)
    expect(guest.locator(".head:has(.you) h3")).to_have_text("Clan 1")
    press(named(host, "Lobby", "link"))
    named(host, "Back to your table", "link").click()
    expect(seat).to_have_text("Clan 0")
    guest = visit(site.address, beside=host)
    named(guest, "Start the game").wait_for()
    assert not named(guest, "Back to your table", "link").count()


def test_a_dropped_connection_is_told_and_an_error_goes_with_its_cause(serve, visit):
    site, held = serve(), []
    (key,) = site.open(*SECOND_IN_ROUND_1)
    state = play_until(site, key, asks("Place"))
    page = visit(site.address)
    stop_clock(page)
    page.route(re.compile(r"seat\?version=[1-9]"), lambda route: held.append(route))
    with page.expect_request(re.compile(r"seat\?version=[1-9]")):
        page.goto(f"{site.address}#seat={key}")
    page.clock.fast_forward(12_000)
    expect(page.get_by_role("alert")).to_contain_text("connection is lost")
    page.unroute_all(behavior="ignoreErrors")
    page.clock.fast_forward(1500)
    expect(page.get_by_role("alert")).to_have_count(0)

    page.route("**/move", lambda route: route.abort())
    page.keyboard.type("5124\n")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    site.answer(key, state["question"])  # as if only the answer had been lost
    expect(page.locator(".log")).to_contain_text("You laid")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_time_is_the_persons_own_or_else_unknown(serve, visit):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    play_until(site, key, asks("Place"))
    page = visit(site.address)
    stop_clock(page)
    page.route("**/shown", lambda route: route.abort())

    def hide(hidden):
        page.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", {value, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    def before_it_is_seen():
        page.clock.fast_forward(3000)
        hide(False)

    hide(True)
    page.goto(f"{site.address}#seat={key}")
    for interruption in (before_it_is_seen, lambda: (hide(True), hide(False)), page.reload, list):
        doing = stage(page)
        interruption()
        assert stage(page) == doing
        page.clock.fast_forward(1700)
        with page.expect_response("**/move"):
            type_through(page, doing)
    stage(page)
    assert [seconds for _, seconds in peoples_moves(site)] == [1.7, None, None, 1.7]


def test_news_leaves_the_scroll_the_focus_and_a_click_alone(serve, visit):
    site = serve()
    keys = site.open("@A", "@B", "@C")
    for key in cycle(keys):  # until the second round's placements
        state = site.api("seat", key=key)
        if question := state["question"]:
            if state["frames"][-1]["round"] > 1 and len(question["moves"]) == 120:
                break
            site.answer(key, question)
    states = [site.turn(key) for key in keys]
    page = visit(f"{site.address}#seat={keys[0]}")
    assert stage(page) == "Place"
    log = page.locator(".log")
    log.evaluate("log => log.scrollTop = 60")
    named(page, "Pace", "combobox").focus()
    site.answer(keys[1], states[1]["question"])  # the round's first player
    expect(log.locator("li").first).to_contain_text("Clan 1 laid")
    expect(named(page, "Pace", "combobox")).to_be_focused()
    assert log.evaluate("log => log.scrollTop") >= 60
    page.clock.fast_forward(500)
    named(page, "Explorer 4").hover()
    page.mouse.down()
    site.answer(keys[2], states[2]["question"])
    expect(log.locator("li").first).to_contain_text("Clan 2 laid")
    page.mouse.up()
    expect(page.locator(".board .card b")).to_have_text(["4"])


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_a_first_game_says_why_it_waits_and_a_closed_terminal_ends_it_quietly(visit, tmp_path):
    empty = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "clans_env", "web", "--port", "0"]
    with subprocess.Popen(
        [*command, "--seed", "0", "--policy", "random"],
        cwd=ROOT,
        env=os.environ | empty,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # as it is without nohup
    ) as server:
        try:
            page = visit(re.search(r"http://\S+", server.stdout.readline())[0])
            named(page, "2 players").click()
            named(page, "Start the game").click()
            type_through(page, stage(page))
            expect(page.locator(".prompt")).to_have_text("Playing your move…")
            expect(page.get_by_role("status")).to_contain_text("still compiling")
        finally:
            server.send_signal(signal.SIGHUP)
            complaints = server.stderr.read().splitlines()
    assert (server.returncode, [line for line in complaints if "compiling" not in line]) == (0, [])
    expect(page.get_by_role("alert")).to_contain_text("connection is lost")


def test_the_duelist_is_offered_at_two_players_alone(serve, visit):
    site = serve("duelist")
    page = visit(site.address, LAPTOP)
    chosen, offered = page.locator("option:checked"), page.locator("option[value=duelist]")
    expect(chosen).to_have_text(["A person", "duelist (bot: strong, hard to read)"])
    named(page, "3 players").click()
    expect(chosen).to_have_text(["A person", *["reader (bot: strong, adapts)"] * 2])
    expect(offered).to_have_count(0)
    named(page, "2 players").click()
    page.get_by_label("Who plays clan 1").select_option("duelist")
    named(page, "Start the game").click()
    assert stage(page) in ("AddExtra", "Place")


def test_a_restart_keeps_the_past_games_and_offers_no_dead_link(serve, visit):
    site = serve(max_rounds=1)
    site.finish(*site.open("@Ada", "random"))
    page = visit(site.address)
    page.get_by_label("Who plays clan 1").select_option("A person")
    named(page, "Start the game").click()
    named(page, "Sit here", "link").first.click()
    press(named(page, "Lobby", "link"))
    ways = page.get_by_role("link", name=re.compile("Links of table|Back to your table"))
    expect(ways).to_have_count(2)
    site.stop()
    serve(path=site.path, port=urlsplit(site.address).port)
    page.reload()
    named(page, "Past games", "link").wait_for()
    assert not ways.count()
    named(page, "Past games", "link").click()
    expect(page.locator(".games li").first).to_contain_text("Ada")
    page.goto(f"{site.address}#links=1")
    expect(page.get_by_role("alert")).to_contain_text("leads to no seat")


def test_placed_cards_stay_in_sight_and_results_name_the_people(serve, visit):
    site = serve(max_rounds=1)
    ada, bo = site.open("@Ada", "@Bo")  # Ada is first player
    play_until(site, ada, asks("Place"))
    page = visit(f"{site.address}#seat={bo}", PHONE, pace="normal")
    assert stage(page) == "Place"
    press(named(page, "Hint"))
    expect(page.locator(".hint")).to_contain_text("Many moves are about equal")
    page.keyboard.type("5124\n")
    expect(page.locator(".prompt")).to_contain_text("Waiting for Ada")
    stop_clock(page)
    expect(page.locator(".prompt")).to_contain_text("Waiting for Ada")
    site.answer(ada, site.turn(ada)["question"])
    site.turn(ada)
    named(page, "Skip").wait_for()
    expect(page.locator(".caption")).to_contain_text("Clan 0 laid")
    assert page.locator(".board .card b").all_inner_texts() == list("5124")

    with ThreadPoolExecutor() as pool:
        list(pool.map(site.finish, (ada, bo)))
    named(page, "Pace", "combobox").select_option("instant")
    expect(page.locator(".result", has_text="Won by Ada (clan 0)").first).to_be_visible()


def test_the_rules_go_with_their_screen(serve, visit):
    site = serve()
    page = visit(site.address, PHONE)
    named(page, "Start the game").click()
    press(named(page, "Rules"))
    page.locator("dialog").wait_for()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(named(page, "Start the game")).to_be_visible()


def test_a_hint_is_recorded_only_if_it_appeared(serve, visit):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    page = visit(f"{site.address}#seat={key}")
    assert stage(page) == "Place"
    page.route("**/hint", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("h")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    type_through(page, "Place")
    assert stage(page) == "Guess"
    page.route("**/shown", lambda route: route.abort())
    page.keyboard.press("h")
    page.locator(".hint").wait_for()
    with page.expect_response("**/move"):
        type_through(page, "Guess")
    assert stage(page) == "Guess"
    page.unroute("**/shown")
    with page.expect_response(lambda sent: '"hint":true' in (sent.request.post_data or "")):
        page.keyboard.press("h")
    site.answer(key, site.turn(key)["question"])  # as from another tab
    site.turn(key)
    site.stop()
    assert [each.hint for each in site.records()[0].human_moves] == [False, True, True]
