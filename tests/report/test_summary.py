"""The report's first screen, for a campaign in which much went wrong."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

from support.browser import overflows, screen
from teecost.claims.ledger import VERDICTS
from teecost.config.load import load_config
from teecost.experiments import EXPERIMENTS
from teecost.measure.gaps import Gap
from teecost.papers import catalog
from teecost.report.drawing.overview import arranged
from teecost.report.measurements import Measurements, Section
from teecost.report.templates import environment

WORSE = {"case": "c", "metric": "time", "unit": "s", "reading": "", "n": 6, "low": 1, "high": 2}
WORSE |= {"baseline": 1, "target": 2, "baseline_cpus": 1, "target_cpus": 1, "caution": ""}
WORSE["resolved"] = True


@pytest.mark.parametrize("comparisons", [3, 12])
def test_the_first_screen_has_the_worst_and_the_rest_is_a_link_away(study, comparisons):
    cases = [(name, f"sev{n}-vs-plain") for name in EXPERIMENTS for n in range(comparisons)]
    long = "a long reason, " * 30
    gaps = [Gap(f"{name}, {pair}: {long}", name == "tpcc") for name, pair in cases]
    sections = [Section(*case, "quick", [WORSE], [], []) for case in cases]
    held = SimpleNamespace(counted=cases, failed=[], unused=[], damaged=[], unread=[])
    report = environment().get_template("report.html.j2")
    html = report.render(
        config=load_config(),
        papers=catalog.papers().values(),
        with_data=[],
        facts=defaultdict(lambda: {"origins": []}),
        claims=[],
        verdicts=VERDICTS,
        bodies=defaultdict(str),
        gaps=gaps,
        grouped=gaps,
        overview=arranged([]),
        lanes={},
        evidence={
            "runs": [],
            "traces": [],
            "groups": {one.key: {"points": []} for one in sections},
        },
        measured=Measurements(held, sections, [long] * 9, {}, 2, findings=[long] * comparisons),
    )
    with screen() as page:
        page.set_content(html)
        assert page.locator("header").bounding_box()["height"] < 500
        summary = page.inner_text("header")
        assert f"Failed ({comparisons}): tpcc\n" in summary and "Cautions (9)" in summary
        assert page.inner_text("#outcome").count("1 worse, 0 better of 1") == len(cases)
        listed = page.inner_text("#failed") + page.inner_text("#not-run")
        assert all(gap.text.strip() in listed for gap in gaps)
        page.set_viewport_size({"width": 390, "height": 800})
        assert not overflows(page)
