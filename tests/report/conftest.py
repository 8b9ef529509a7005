import os
import shutil

import pytest

from ddmafs_spark.report.page import render
from tests.report.crowd import crowd
from tests.report.runs import news_tables

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE = ["--disable-background-networking", "--disable-component-update"]
DESKTOP = {"viewport": {"width": 1200, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="session")
def tables():
    return news_tables()


@pytest.fixture(scope="session")
def crowded_page():
    return render(*crowd())


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET + OFFLINE)


@pytest.fixture
def show(browser, tmp_path, crowded_page):
    """Open a page from a file, and afterwards check that it raised no error and asked for nothing."""
    pages, trouble, file = [], [], tmp_path / "report.html"

    def opened(text=crowded_page, place="", phone=False, **options):
        file.write_text(text, "utf-8")
        pages.append(page := browser.new_page(**(PHONE if phone else DESKTOP), **options))
        page.set_default_timeout(10_000)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url))
        page.goto(file.as_uri() + place)
        if options.get("java_script_enabled", True):
            page.frames[-1].wait_for_selector("body[data-drawn]")
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []
