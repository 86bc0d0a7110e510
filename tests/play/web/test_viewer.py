"""Reviewing in a real browser."""

import re
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from clans_env import Deck, Game
from clans_env.cli import main
from clans_env.play.review import review
from clans_env.play.web import routes
from clans_env.records import RecordWriter, read_records
from tests.games import LONG_NAMES, played
from tests.play.web.browser import LAPTOP, MARKUP, PHONE, check_fit, named, press

RECORDS = Path(__file__).parents[2] / "data" / "records_v1.jsonl"


def test_a_finished_game_is_reviewed(serve, visit):
    site = serve("champion", max_rounds=1)
    (key,) = site.open("@Ada", "counter")
    site.finish(key)
    page = visit(f"{site.address}#seat={key}")
    press(named(page, "Review the game", "link"))
    expect(page.locator(".plot polyline")).to_have_count(2)
    expect(named(page, "Whose", "combobox")).to_have_value("1:Ada")
    for _ in range(3):  # the extra and the placements
        page.keyboard.press("ArrowRight")
    expect(page.locator(".probs")).to_contain_text("played")
    expect(page.locator(".belief")).to_have_count(8)
    expect(page.locator(".board .card b")).to_have_count(12)
    waiting = 1 - site.records()[0].game.chance["first_player"]
    for viewpoint, cards in ((["1:Ada", "1:counter"][waiting], 4), ("public", 0)):
        named(page, "Viewpoint", "combobox").select_option(viewpoint)
        expect(page.locator(".board .card b")).to_have_count(cards)
        expect(page.locator(".belief, .probs, .beliefs")).to_have_count(0)
    page.keyboard.press("End")
    expect(page.locator(".result")).to_have_count(4)


def test_a_record_files_games_are_listed_and_filtered(serve, visit):
    page = visit(f"{serve('random', records=RECORDS).address}#games", PHONE)
    numbers = page.locator(".games li a > b")
    expect(numbers).to_have_text(["1", "2", "3", "4"])
    named(page, "Ending", "combobox").select_option("forfeit")
    expect(numbers).to_have_text(["3"])
    named(page, "Ending", "combobox").select_option("")
    page.get_by_label("Player").select_option("counter")
    expect(numbers).to_have_text(["1"])
    page.get_by_label("Only their losses").check()
    expect(numbers).to_have_count(0)
    page.get_by_label("Player").select_option("Zoé")
    numbers.click()
    expect(page.locator(".head .name").first).to_have_text("Zoé")
    check_fit(page)


def test_the_file_needs_no_server_and_names_stay_text(visit, tmp_path):
    deck = Deck([MARKUP, *LONG_NAMES.names[1:]], LONG_NAMES.counts, LONG_NAMES.paws)
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        writer.write(played(2, deck=deck, max_rounds=1), [MARKUP, "\ud800" + "W" * 999])
    out = tmp_path / "out.html"
    assert not main(["replay", f"{tmp_path}/games.jsonl", "--html", str(out), "--policy", "random"])
    page = visit(out.as_uri(), PHONE)
    expect(page.locator(".head .name").first).to_have_text(MARKUP)
    expect(page.locator(".kinds bdi").first).to_have_text(MARKUP)
    expect(page.locator(".probs")).to_contain_text("played")
    assert not page.locator("img").count()
    check_fit(page)


def test_a_notebook_shows_a_game_and_a_record(visit, tmp_path, rng):
    game = Game(3, seed=0)
    for _ in range(4):
        game.step(game.legal_actions()[0])
    cells = game._repr_html_() + next(read_records(RECORDS))._repr_html_()
    cells += game.resample(0, rng)._repr_html_()
    (notebook := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cells}', "utf-8")
    page = visit(notebook.as_uri())
    first, second, third = (page.locator("iframe").nth(cell).content_frame for cell in range(3))
    expect(third.locator(".board .face_down")).to_have_count(12)
    expect(first.locator(".board .face_down")).to_have_count(12)
    expect(first.locator(".board .card b")).to_have_count(0)
    expect(second.locator(".head .name").first).to_have_text("Zoé")
    named(first, "Back").click()  # though a frame has no address to keep its place in
    expect(first.locator(".board .face_down")).to_have_count(8)


def test_a_review_follows_its_player_and_keeps_its_place(visit, tmp_path):
    path, out = tmp_path / "games.jsonl", tmp_path / "out.html"
    games = [played(3, seed, moves=7) for seed in range(3)]
    games[1].forfeit()
    with RecordWriter(path) as writer:
        writer.write(games[0], ["Ada", "bot", "bot"])
        writer.write(games[1], ["bot", "bot", "Ada"])
        writer.write(games[2], ["Cy", "Ada", "bot"])
    options = ["--html", str(out), "--policy", "random", "--player", "ADA"]
    assert not main(["replay", str(path), *options])
    page = visit(out.as_uri())
    page.locator(".games li a").first.click()
    costs, cards = page.locator(".costs li"), page.locator(".board .face_down b")
    viewpoint = named(page, "Viewpoint", "combobox")
    expect(page.locator(".costs option:checked")).to_have_text("Ada (clan 0)")
    named(page, "Whose", "combobox").select_option("Anyone's")
    figure = re.compile(r"\d\.\d ±\d+\.\d (costly|uncertain|harmless)$")
    expect(costs).to_have_text([figure] * 7)
    named(page, "Whose", "combobox").select_option("Ada (clan 0)")
    viewpoint.select_option("Ada (clan 0)")

    named(page, "Next game", "link").click()
    expect(page.locator(".which h2")).to_have_text("Game 2")
    expect(page.locator("option:checked")).to_have_text(["Ada (clan 2)", "random", "Ada (clan 2)"])
    expect(costs).to_have_text([re.compile("^Round 1, clan 2:")] * max(costs.count(), 1))
    page.keyboard.press("End")
    shares = [" 50%" if seat in games[1].winners else " 0%" for seat in range(3)]
    expect(page.locator(".curve figcaption b")).to_contain_text(shares)
    page.keyboard.press("ArrowLeft")
    step, seen = page.locator(".stepper small").inner_text(), cards.all_inner_texts()
    assert 0 < len(seen) <= 4
    for again in (page.reload, lambda: (named(page, "Next game", "link").click(), page.go_back())):
        again()
        expect(page.locator(".stepper small")).to_have_text(step)
        expect(cards).to_have_text(seen)

    named(page, "Next game", "link").click()
    viewpoint.select_option("Cy (clan 0)")
    named(page, "Previous game", "link").click()
    expect(viewpoint).to_have_value("public")  # since Cy did not play


def test_a_new_game_is_listed_and_its_review_outlasts_a_failure_and_a_long_wait(
    serve, visit, monkeypatch
):
    calls, released = [], threading.Event()

    def reluctant(*args, **options):
        calls.append(args)
        assert len(calls) > 1 and released.wait(120)
        return review(*args, **options)

    site = serve("random", max_rounds=1, records=RECORDS)
    site.finish(*site.open("@Ada", "random"))
    monkeypatch.setattr(routes, "review", reluctant)
    page = visit(site.address)
    named(page, "Past games", "link").click()
    page.get_by_role("link", name="Ada").click()
    expect(page.get_by_role("alert")).to_contain_text("A policy failed")
    monkeypatch.setattr(routes, "PATIENCE", 0.05)
    with page.expect_response(lambda response: response.status == 202):
        named(page, "Try again").click()
    released.set()
    expect(page.locator(".plot polyline")).to_have_count(2)
    assert len(calls) == 2
    page.go_back()
    expect(page.locator(".games li")).to_have_count(5)


@pytest.fixture
def write_page(tmp_path):
    def write_page(games, *options):
        with RecordWriter(tmp_path / "games.jsonl") as writer:
            for game, players in games:
                writer.write(game, players)
        out = tmp_path / "out.html"
        assert not main(["replay", f"{tmp_path}/games.jsonl", "--html", str(out), *options])
        return out.as_uri()

    return write_page


def test_a_file_opens_in_public_and_a_closed_menu_uncovers_nothing(visit, write_page):
    page = visit(f"{write_page([(played(2, moves=20), None)])}#step=4")
    viewpoint, step = named(page, "Viewpoint", "combobox"), page.locator(".stepper small")
    expect(viewpoint).to_have_value("public")
    viewpoint.click()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    expect(step).to_contain_text("5 of")
    page.keyboard.press("ArrowUp")
    expect(step).to_contain_text("1 of")
    expect(viewpoint).to_have_value("public")
    for key in ("Space", "ArrowUp", "Enter"):  # while it is open, the arrows are its own
        page.keyboard.press(key)
    expect(viewpoint).to_have_value("all")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_controls_stay_under_the_pointer(visit, write_page, size):
    games = [(played(2, seed, moves=32 if seed == 2 else 1), None) for seed in range(3)]
    page = visit(f"{write_page(games, '--policy', 'duelist')}#game=1", size)

    def click(control):
        # Low on the screen, with the table in sight, where the browser would not hold it still.
        control.scroll_into_view_if_needed()
        control.evaluate("it => scrollBy(0, it.getBoundingClientRect().bottom + 60 - innerHeight)")
        box = control.bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        return pytest.approx(box, abs=1)

    for number in (2, 3, 3):
        box = click(onward := named(page, "Next game", "link"))
        expect(page.locator(".which h2")).to_have_text(f"Game {number}")
        assert onward.bounding_box() == box
    steps = page.locator(".steps").bounding_box()
    for control in page.locator(".costs li button").all()[:12]:
        box = click(control)
        expect(control).to_have_attribute("aria-current", "step")
        assert control.bounding_box() == box
        assert page.locator(".steps").bounding_box() == steps
    page.keyboard.press("Home")
    box = click(plot := page.locator(".plot"))
    assert plot.bounding_box()["y"] == pytest.approx(box.expected["y"], abs=1)


def test_the_duelists_figures_are_explained_and_every_costly_move_is_called_so(visit, write_page):
    game = played(2)
    page = visit(f"{write_page([(game, ['Ada', 'Bo'])], '--policy', 'duelist')}#step=2&whose=0")
    expect(page.locator(".next")).to_contain_text("Many other moves are about equally likely")
    expect(page.locator(".costs")).to_contain_text("typical error")
    expect(page.locator(".costs")).not_to_contain_text("95%")
    figures = [each.split() for each in page.locator(".costs .cost").all_inner_texts()]
    large = [verdict for cost, _, verdict in figures if cost[0].isdigit() and float(cost) > 2.5]
    assert len(large) > 5 and set(large) == {"costly"}
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    expect(page.locator(".beliefs")).to_contain_text("Gold marks a card's true value")
    page.keyboard.press("End")
    (winner,) = game.winners
    expect(page.locator(".caption")).to_contain_text(f"{['Ada', 'Bo'][winner]} (clan {winner}) won")


def test_long_names_are_cut_where_they_agree(visit, write_page):
    names = [f"runs/selfplay-{run}/checkpoints/step_000{n}.npz" for run, n in ("a1", "a2", "b1")]
    page = visit(write_page([(played(3, moves=1), names)] * 2), PHONE)
    in_sight = """names => names.map((name) => [...name.children].map((part) =>
        part.scrollWidth > part.clientWidth ? part.textContent[0] : part.textContent).join(""))"""
    page.locator(".games li").first.wait_for()
    assert len(set(page.locator(".player bdi").evaluate_all(in_sight))) == 3
    page.locator(".games li a").first.click()
    expect(page.locator(".head .name")).to_have_text(names)
    assert len(set(page.locator(".head .name").evaluate_all(in_sight))) == 3
    options = named(page, "Viewpoint", "combobox").locator("option").all_inner_texts()[2:]
    assert len({text[:12] for text in options}) == 3
