"""A sample that is a fact may be zero, and gets no ratio."""

import math
from dataclasses import replace

from support import controller
from support.campaigns import stored_runs
from support.experiments import Sleep
from teecost.analysis import points
from teecost.analysis.campaign import Campaign
from teecost.analysis.table import tabulate
from teecost.config.load import load_config
from teecost.config.model import HostSpec, Precision
from teecost.experiments.base import Sample
from teecost.experiments.registry import EXPERIMENTS
from teecost.measure import precision
from teecost.measure.campaign import measure
from teecost.report import measurements, templates
from teecost.store.pairs import whole_pairs


class Faultless(Sleep):
    def parse(self, stdout):
        return [*super().parse(stdout), Sample("stalled", "s", [0], fact=True)]


def test_a_zero_is_kept_all_the_way_to_the_report(study, monkeypatch):
    monkeypatch.setitem(EXPERIMENTS, "sleep", Faultless())
    series = controller.series(Faultless(), HostSpec("local"), HostSpec("local"), scale="smoke")
    assert measure(study, [series]) == []
    for_a_job = replace(study, campaign="other")  # only a job of the workflow asks pyperf
    (section,) = measurements.sections(Campaign(for_a_job, load_config([], ["scale=smoke"])))
    (timed,), (fact,) = section.overheads, section.details
    assert timed["metric"] == "time" and not math.isnan(timed["extra_time"])
    assert fact["target"] == 0 and math.isnan(fact["extra_time"]) and "no ratio" in fact["reading"]
    assert templates._quantity(fact["target"], fact["unit"]) == "0 s"
    assert {one["benchmark"].split()[0] for one in section.stability} == {"time"}
    (pairs,) = whole_pairs(stored_runs(study).counted).values()
    assert precision.reached(replace(series, precision=Precision(1e9, 1)), pairs * 2)
    rows = tabulate(study, stored_runs(study).counted).query("fact")
    assert len(rows) == 12 and points._spread(rows, boxes=False)["high"] == 0
    assert points._ratio(rows, None) is None
