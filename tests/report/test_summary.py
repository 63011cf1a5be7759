"""The report's first screen, for a campaign in which much went wrong."""

from collections import defaultdict

import pytest

from support.browser import overflows, screen
from teecost.analysis.findings import Finding
from teecost.claims.ledger import VERDICTS
from teecost.config.load import load_config
from teecost.errors import Problem, describe
from teecost.experiments.registry import EXPERIMENTS
from teecost.papers import catalog
from teecost.report.drawing.overview import arranged
from teecost.report.outcomes import Outcome
from teecost.report.templates import environment


@pytest.mark.parametrize("comparisons", [3, 12])
def test_the_first_screen_has_the_worst_and_the_rest_is_a_link_away(study, comparisons):
    cases = [(name, f"sev{n}-vs-plain") for name in EXPERIMENTS for n in range(comparisons)]
    long = "a long reason, " * 30
    kinds = {name: "failed" if name == "tpcc" else "unavailable" for name in EXPERIMENTS}
    problems = [Problem(kinds[name], f"{pair}: {long}.", name, pair) for name, pair in cases]
    problems += [Problem("noise", f"{number}, {long}") for number in range(9)]
    report = environment().get_template("report.html.j2")
    html = report.render(
        config=load_config(),
        papers=catalog.papers().values(),
        outcomes=[Outcome(paper, long[:60], long[:150]) for paper in catalog.papers().values()],
        mechanisms={},
        with_data=[],
        facts=defaultdict(lambda: {"origins": []}),
        claims=[],
        verdicts=VERDICTS,
        bodies=defaultdict(str),
        problems=describe(problems),
        findings=[Finding(long)] * comparisons,
        sections=[],
        counted=len(cases),
        unused=0,
        failed=[],
        hosts={},
        hardware=[long],
        tees=[],
        overview=arranged([]),
        lanes={},
        evidence={"runs": [], "traces": [], "groups": {"causes": {"points": []}}},
        causes_picture="",
    )
    with screen() as page:
        page.set_content(html)
        assert page.locator("header").bounding_box()["height"] < 768
        summary = page.inner_text("header")
        assert f"Failed ({comparisons}): tpcc" in summary and "Cautions (9)" in summary
        listed = "".join(page.inner_text(part) for part in ("#failed", "#did-not-run", "#cautions"))
        assert all(problem.text in listed for problem in problems)
        page.set_viewport_size({"width": 390, "height": 800})
        assert not overflows(page)
