"""Reads the report as a reviewer without a network would."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from teecost import catalog

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def screen():
    """A laptop's, without a network."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not program:
        assert not os.environ.get("CI"), "CI has to install Chromium"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser.new_context(offline=True, viewport={"width": 1280, "height": 800}).new_page()


def read_offline(figures, papers=None):
    """The report's text, once it and each notebook's page have loaded cleanly with live links."""
    complaints, requested = [], []
    pages = [*figures.glob("notebooks/**/*.html"), figures / "report.html"]
    with screen() as page:
        page.on("request", lambda request: requested.append(request.url))
        page.on("requestfailed", lambda request: complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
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
        assert page.locator("figure").count() == sum(not papers or i.paper in papers for i in drawn)
        assert page.locator("header").bounding_box()["height"] < 780, "the summary is one screen"
        across = page.locator("#overview table").bounding_box()
        assert across["y"] < 400, "the findings and the overview open the report"
        text = page.inner_text("body")
    assert complaints == []
    assert [url for url in requested if not url.startswith("data:")] == [p.as_uri() for p in pages]
    assert "Warning:" not in text
    return text
