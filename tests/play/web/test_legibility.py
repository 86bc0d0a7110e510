"""Every screen meets WCAG AA as far as axe-core can tell, and fits a small phone."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.play.web.browser import PHONE, check_fit, named, press, stage

AXE = Path(__file__).parents[3] / "node_modules" / "axe-core" / "axe.min.js"
FAULTS = """async () => {
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
    const {violations} = await axe.run({runOnly, resultTypes: ["violations"]});
    const hasText = (each) => [...each.childNodes].some((node) => node.nodeValue?.trim());
    const small = [...document.querySelectorAll("body *")].filter(
        (each) => hasText(each) && parseFloat(getComputedStyle(each).fontSize) < 12);
    return [
        ...violations.flatMap(({nodes}) => nodes.map((node) => node.html + node.failureSummary)),
        ...small.map((each) => `Too small: ${each.outerHTML}`),
    ];
}"""


@pytest.mark.skipif(
    not AXE.exists() and "CLANS_CHROMIUM" not in os.environ, reason="Install axe-core by `npm ci`."
)
def test_each_screen_is_legible_on_a_small_phone(serve, visit):
    site = serve("counter", max_rounds=2)
    page = visit(site.address, PHONE)
    page.evaluate(AXE.read_text("utf-8"))

    def check(*in_sight):
        check_fit(page)

        assert page.evaluate(FAULTS) == []
        for selector in in_sight:
            expect(page.locator(selector).last).to_be_in_viewport(ratio=0.98)
        if len(in_sight) == 2:
            row, controls = (page.locator(each).last.bounding_box() for each in in_sight)
            assert row["y"] + row["height"] <= controls["y"]

    named(page, "How to play").wait_for()
    check()
    named(page, "How to play").click()
    expect(page.locator("dialog")).to_contain_text("The flame marks")
    check()
    named(page, "Close").click()

    (key,) = site.open("@Ada", *["random"] * 4)
    page.goto(f"{site.address}#seat={key}")
    stage(page)
    while (state := site.turn(key))["frames"][-1]["round"] == 1:
        if state["question"]["turn"] == 3:
            expect(page.locator(".log")).to_contain_text(state["frames"][-1]["told"][0])
            press(named(page, "Hint"))
            page.locator(".hint").wait_for()
            press(page.locator("button.place").first)
            check(".row", ".dock")
        site.answer(key, state["question"])
    page.locator("[data-stage=paused]").wait_for()
    check(".row", ".dock")

    site.finish(key)
    page.goto(f"{site.address}#games")
    page.locator(".games li").wait_for()
    check()
    page.goto(f"{site.address}#games&game=1&step=12")
    page.locator(".belief").first.wait_for()
    check(".row", ".steps")
