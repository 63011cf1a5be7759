"""Reads the report as a reviewer without a network would."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from teecost.papers import catalog
from teecost.study import PROJECT

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
AXE = PROJECT / "build/axe.min.js"


def _require(found, reason):
    if not found:
        assert not os.environ.get("CI"), reason
        pytest.skip(reason)
    return found


@contextmanager
def screen(width=1366, strict=True):
    """A laptop's or a phone's, without a network. If `strict`, any complaint fails the test."""
    programs = filter(None, map(shutil.which, ["chromium", "chromium-browser"]))
    program, complaints = _require(next(programs, None), "Chromium is not installed"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_context(
            offline=True, viewport={"width": width, "height": 768}
        ).new_page()
        page.on("requestfailed", lambda request: complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page
    assert not (strict and complaints), complaints


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def find_barriers(page, **options):
    """The serious findings of axe-core, each with its first element."""
    _require(AXE.exists(), "axe-core is missing. Run scripts/fetch-axe")
    page.evaluate(AXE.read_text())
    found = page.evaluate("own => axe.run({resultTypes: ['violations'], ...own})", options)
    serious = (one for one in found["violations"] if one["impact"] in ("serious", "critical"))
    return [(one["id"], one["nodes"][0]["html"][:200]) for one in serious]


def read_offline(figures, papers=None):
    """The report's text, once it and each notebook's page have loaded cleanly with live links."""
    requested, pages = [], [*figures.glob("notebooks/**/*.html"), figures / "report.html"]
    with screen() as page:
        page.on("request", lambda request: requested.append(request.url))
        for path in pages:
            page.goto(path.as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            ids = page.evaluate("[...document.querySelectorAll('[id]')].map(one => one.id)")
            for link in page.evaluate("[...document.links].map(a => a.getAttribute('href'))"):
                alive = (
                    ids.count(link[1:]) == 1 if link[0] == "#" else (path.parent / link).is_file()
                )
                assert alive, f"{path}: {link}"
        drawn = [one for own in catalog.notebooks().values() for one in own]
        assert page.locator("figure[id]").count() == sum(
            not papers or i.paper in papers for i in drawn
        )
        assert page.locator("header").bounding_box()["height"] < 768, "it is one screen"
        text = page.inner_text("body")
    assert [url for url in requested if not url.startswith("data:")] == [p.as_uri() for p in pages]
    assert "Warning:" not in text
    return text
