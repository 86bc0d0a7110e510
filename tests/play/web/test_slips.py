"""No slip of a key or a finger makes a move, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.play.web.browser import LAPTOP, PHONE, named, press, stage, stop_clock
from tests.play.web.tables import SECOND_IN_ROUND_1, asks, peoples_moves, play_until


def digits(move):
    return "{clan}{row}{value}".format(**move)


def press_where_it_was(old_box, controls):
    """Press at once a spot where one of `controls` has taken another's place."""
    controls.first.wait_for()
    for box in (each.bounding_box() for each in controls.all()):
        x, y = (max(box[axis], old_box[axis]) + 2 for axis in "xy")
        if all(x < b["x"] + b["width"] and y < b["y"] + b["height"] for b in (box, old_box)):
            page = controls.page
            return (page.touchscreen.tap if page.viewport_size == PHONE else page.mouse.click)(x, y)
    pytest.fail("No control has taken that place.")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["mouse", "finger"])
def test_half_of_a_double_press_does_nothing(serve, visit, size):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    play_until(site, key, asks("Place"))
    page = visit(f"{site.address}#seat={key}", size, pace="normal")
    assert stage(page) == "Place"
    page.goto(f"{site.address}#")  # and come back when the round has been played
    state = play_until(site, key, asks("AddExtra"))
    stop_clock(page)
    page.go_back()
    named(page, "Skip").wait_for()
    while named(page, "Skip").count():
        page.keyboard.press("Space")
    assert stage(page) == "paused"

    onward = named(page, "On to round 2")
    box = onward.bounding_box()
    press(onward)
    press_where_it_was(box, page.locator(".add, .controls button"))
    box = named(page, "Hint").bounding_box()
    press(named(page, "Hint"))
    expect(page.locator(".hint button").first).to_contain_text("% of the time")
    if size == PHONE:
        press_where_it_was(box, page.locator(".dock button"))
    assert stage(page) == "AddExtra"
    press(named(page, "Row 3"))
    assert stage(page) == "Place"
    moves = peoples_moves(site)
    assert (len(moves), moves[-1][0]) == (state["question"]["turn"] + 1, 3)


def test_a_bad_digit_is_refused_and_a_prompt_one_is_heard(serve, visit):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    page = visit(f"{site.address}#seat={key}", pace="normal")
    assert stage(page) == "Place"
    page.keyboard.type("511243\n")
    expect(page.get_by_role("alert")).to_contain_text("Your 1 is at row 1 already")
    page.keyboard.press("Escape")
    press(named(page, "Hint"))
    press(page.locator(".hint button").first)
    page.keyboard.press("Enter")
    expect(page.locator(".log")).to_contain_text("You laid")
    assert stage(page) == "Guess"

    stop_clock(page)
    assert stage(page) == "Guess"
    first, *_ = site.turn(key)["question"]["moves"]
    other = first["clan"]
    page.keyboard.type(digits(first))
    expect(page.locator(".caption")).to_contain_text("You guessed")
    page.keyboard.type("2")
    expect(page.get_by_role("alert")).to_contain_text("not being asked")
    page.keyboard.press("Backspace")
    *_, second = site.turn(key)["question"]["moves"]
    page.clock.fast_forward(2000)
    expect(page.locator(".caption")).to_contain_text(f"Clan {other} guessed")
    assert page.locator(".dock").get_attribute("data-stage") == "waiting"
    page.keyboard.type(f"{digits(first)[:2]}2{digits(second)}")
    expect(page.get_by_role("alert")).to_contain_text(f"Clan {other} has no face-down card in row")
    page.keyboard.press("Escape")
    page.keyboard.type(digits(second))
    expect(page.locator(".caption")).to_contain_text("You guessed")
    assert [action for action, _ in peoples_moves(site)[1:]] == [first["action"], second["action"]]


@pytest.mark.parametrize("how", ["mouse", "finger", "keys"])
def test_steady_skipping_stops_at_the_resolution(serve, visit, how):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    page = visit(f"{site.address}#seat={key}", PHONE if how == "finger" else LAPTOP, "normal")
    assert stage(page) == "Place"
    stop_clock(page)
    assert stage(page) == "Place"
    play_until(site, key, asks("AddExtra"))
    page.reload()  # to have every frame at once
    skip = named(page, "Skip")

    def tap(box):
        page.clock.fast_forward(600)
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        if how == "keys":
            page.keyboard.press("Space")
        else:
            (page.touchscreen.tap if how == "finger" else page.mouse.click)(*point)

    skip.wait_for()
    while boxes := skip.evaluate_all("all => all.map((it) => it.getBoundingClientRect().toJSON())"):
        tap(box := boxes[0])
    tap(box)
    assert stage(page) == "paused"


def test_a_guess_typed_afresh_is_the_one_that_is_played(serve, visit):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    play_until(site, key, asks("Guess"))
    page = visit(f"{site.address}#seat={key}")
    assert stage(page) == "Guess"
    *_, move = site.turn(key)["question"]["moves"]
    assert digits(move) == "235"
    sent = []
    page.route("**/move", lambda route: (sent.append(route.request.post_data_json), route.abort()))

    def refuse_and_click():
        page.keyboard.type("9")
        page.locator(".deck").click()

    def read_rules():
        press(named(page, "Rules"))
        named(page, "Close").click()

    def focus_a_card():
        page.keyboard.press("Escape")
        page.keyboard.press("ArrowDown")

    def send():
        with page.expect_event("requestfailed", lambda request: request.url.endswith("/move")):
            page.keyboard.type("2 3 5")
        assert stage(page) == "Guess"

    send()
    send()
    for interrupt in (refuse_and_click, read_rules, focus_a_card, lambda: page.keyboard.type("h")):
        page.keyboard.type("21")
        interrupt()
        send()
    assert [each["action"] for each in sent] == [move["action"]] * 6

    page.unroute("**/move")
    words = page.locator(".hint button").first.inner_text().splitlines()[0]
    hinted = site.turn(key)["question"]
    page.keyboard.type("".join(re.findall(r"\d", words)))
    *_, row, value = re.findall(r"\d", words)
    expect(page.locator(".log")).to_contain_text(f"card in row {row} is a {value}:")
    assert peoples_moves(site)[-1][0] == hinted["hint"]["moves"][0]["action"]


def test_a_clicked_tool_leaves_the_keys_to_the_table(serve, visit):
    site = serve()
    (key,) = site.open(*SECOND_IN_ROUND_1)
    page = visit(f"{site.address}#seat={key}")
    assert stage(page) == "Place"
    pace, rules = named(page, "Pace", "combobox"), named(page, "Rules")
    pace.click()
    page.keyboard.press("Escape")
    page.keyboard.type("5124")
    expect(page.locator(".board .card b")).to_have_text(list("5124"))
    rules.focus()  # as by Tab, so that Enter is its own
    page.keyboard.press("Enter")
    press(named(page, "Close"))
    press(rules)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".log")).to_contain_text("You laid")
