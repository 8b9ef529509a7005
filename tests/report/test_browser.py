import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from ddmafs_spark.report.page import inline, render
from tests.report.runs import RECORD, with_text

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE = ["--disable-background-networking", "--disable-component-update"]
MARKUP = "</script><script>hit=1</script><b>\"'&amp;{{7}}%{x}<!--"
RIGHT_TO_LEFT = "فيضان في المدينة!"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET + OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file, and afterwards check that it raised no error and asked for nothing."""
    page, trouble, file = browser.new_page(), [], tmp_path / "report.html"
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url != file.as_uri() and trouble.append(request.url))

    def opened(text, width=1200):
        file.write_text(text, "utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(file.as_uri())
        frame = page.frames[-1]
        frame.wait_for_selector("body[data-drawn]")
        return frame

    yield opened
    page.close()
    assert trouble == []


def listed(page):
    return [int(text) for text in page.locator("#list > details:visible .id").all_inner_texts()]


def test_the_list_is_searched_sorted_and_opened(show, tables):
    page = show(render(tables, RECORD))
    assert listed(page) == [10, 12, 14, 16]
    page.click("[data-sort=short]")
    assert listed(page) == [16, 14, 12, 10]
    page.click("[data-sort=long]")
    assert listed(page) == [10, 16, 12, 14]
    page.select_option("#theme", f"t{tables['clusters']['theme'][3]}")
    assert listed(page) == [16]
    page.select_option("#theme", "")

    page.fill("#search", "(no such")
    assert (listed(page), page.inner_text("#count")) == ([], "No cluster matches.")
    page.fill("#search", "MÓRTGAGE england")
    assert listed(page) == [10]
    assert not page.is_visible("#c10 blockquote")
    page.click("#c10 summary")
    assert "bank of england" in page.inner_text("#c10")
    assert "BEST LONG DOCUMENTS" in page.inner_text("#c10")
    page.wait_for_selector("#c10 .chart .bars")

    page.click("#spikes a")
    assert page.is_visible("#c14 blockquote")
    assert "1 cluster" in page.inner_text("#support-long")
    assert page.locator("#words-aside bdi").all_inner_texts() == ["markets"]


def test_a_click_on_a_chart_opens_the_cluster(show, tables):
    page = show(render(tables, RECORD))
    page.locator("#theme-chart .slice", has=page.locator("text", has_text="penalty")).last.click(force=True)
    page.wait_for_selector("#c12[open]")
    page.locator("#map-chart .point").nth(3).click(force=True, delay=50)
    page.wait_for_selector("#c16[open]")


def test_a_long_list_starts_short(show, tables):
    many = tables["clusters"].take([0] * 40).set_column(0, "cluster", [range(40)])
    page = show(render(tables | {"clusters": many}, RECORD))
    assert len(listed(page)) == 15
    page.click("#more")
    assert len(listed(page)) == 40


def test_markup_stays_text_everywhere_even_in_a_notebook(show, tables):
    record = RECORD | {"run_id": MARKUP, "warnings": [MARKUP], "settings": {MARKUP: MARKUP}}
    text = render({name: with_text(table, MARKUP) for name, table in tables.items()}, record)
    page = show(f"<!doctype html>{inline(text)}")
    page.click("#findings a >> nth=0")
    for place in (
        ".name b",
        ".chips bdi",
        "blockquote p",
        ".legend bdi",
        "#time-chart .legendtext",
        ".slicetext >> nth=2",
    ):
        assert page.text_content(place) == MARKUP
    page.fill("#search", MARKUP)
    assert len(listed(page)) == 4
    assert page.evaluate("typeof hit") == "undefined"
    assert page.url == "about:srcdoc"


def test_right_to_left_text_runs_its_own_way_and_a_phone_needs_no_sideways_scroll(show, tables):
    page = show(render({name: with_text(table, RIGHT_TO_LEFT) for name, table in tables.items()}, RECORD), width=375)
    page.fill("#search", "المدينة")
    page.click("#c10 summary")
    direction = "element => getComputedStyle(element).direction"
    assert [page.eval_on_selector(place, direction) for place in ("blockquote p", ".name b", "h3")] == [
        "rtl",
        "rtl",
        "ltr",
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
