"""Views, on tables with known values: where points go, and what they are called."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from teecost.papers.sgx import slowdowns

import teecost
from support.constructed import constructed, halved, put
from teecost.notebook import overheads
from teecost.papers import catalog
from teecost.published import shipped
from teecost.report.drawing.output import provenance
from teecost.report.drawing.theme import look

JOINS = [name for name, item in catalog.items().items() if item.experiment == "join"]


def measured(results, item):
    return results.points(item).query("origin == 'measured'")


@cache
def at_paper_scale():
    return constructed(halved, ["join", "numa"], ("sgx", "ssbd"))


@pytest.mark.parametrize("item", [*JOINS, "sgx/fig10", "sgx/fig16"])
def test_at_paper_scale_every_published_point_has_a_measured_one(study, item):
    points = measured(at_paper_scale(), item)
    own = {(one.panel, shipped.x_text(one.x), one.style) for one in points.itertuples()}
    published = shipped.points(catalog.item(item))
    published = published.query("panel != 'As published' and form != 'missing'")
    published = published[["panel", "x", "style"]]
    assert set(published.itertuples(index=False, name=None)) <= own
    assert not points.duplicated(["source", "panel", "series", "x"]).any()
    assert set(points["n"]) == {6}
    speeds = points.query("unit == 'M rows/s' and not series.str.endswith('tuned')")
    assert np.allclose(speeds["value"], np.where(speeds["series"].str.startswith("plain"), 100, 50))


@pytest.mark.parametrize(
    ("kept", "points"),
    [("side == 'baseline'", 40), ("algorithm == 'inl'", 2), ("variant == 'tuned'", 10)],
)
def test_a_view_takes_what_little_there_is(study, kept, points):
    results = constructed(halved, ["join"], scale="quick", pairs=2)
    put(results, "join", results.runs("join").query(kept).dropna(axis=1, how="all"))
    found = pd.concat(measured(results, item) for item in JOINS)
    assert len(found) == points


def test_a_ratio_is_paired_and_misses_are_per_row(study):
    results = constructed(halved, ["join"], scale="quick", noise=0.1)
    points = measured(results, "sgx/fig04")
    runs = results.runs("join").query("threads == 1 and algorithm == 'pht' and build_rows < 20000")
    times = runs.query("metric == 'time' and phase == 'total'").set_index("side")["value"]
    expected = teecost.overhead(times["target"], times["baseline"])
    point = points.query("panel == 'Relative throughput'").iloc[0]
    assert (point["series"], point["x"], point["unit"]) == ("sgx", 0.125, "×")
    assert point[["value", "low", "high"]].tolist() == pytest.approx(
        [expected.ratio, expected.low, expected.high]
    )
    misses = points.query("panel == 'LLC misses'")
    assert set(misses["series"]) == {"plain"} and np.allclose(misses["value"], 3, rtol=0.2)
    assert results.caches(points) == {"L1": 48 << 10, "L3": 24 << 20}
    assert results.caches(results.points("sgx/fig04").head(1)) == {}


def test_a_note_gives_the_sizes_and_names_gramine(study):
    results = constructed(halved, ["join"], ("sgx", "ssbd"), "quick")
    for item in ("sgx/fig11", "sgx/fig12"):
        (sgx,) = provenance(measured(results, item))
        (plain,) = provenance(measured(constructed(halved, ["join"], ("ssbd",), "quick"), item))
        assert "12.5 MiB joined with 50 MiB on 2 threads" in plain
        assert "Gramine's analogue" in sgx and "Gramine" not in plain


@pytest.mark.parametrize("kind", ["ssbd", "plain"])
def test_each_series_has_a_look_of_its_own(study, kind):
    (view,) = constructed(halved, ["join"], [kind], "quick").views("sgx/fig09")
    styles = view.drop_duplicates(["side", "suffix"])["style"]
    assert len({look(style).colour for style in styles}) == 6


def test_a_quantity_that_some_runs_lack_is_compared_on_whole_pairs(study):
    runs = constructed(halved, ["join"], scale="smoke", pairs=7).runs("join")
    runs = runs.query("phase != 'build' or side != 'target' or pair != 3")
    table = overheads(runs.query("algorithm == 'pht'"), ["phase", "metric"])
    assert table["n"].tolist() == [7, 6, 7, 7]
    assert table["reading"].iloc[-1] == "no ratio (baseline alone)"
    assert np.allclose(table["overhead"].iloc[:3], 100)


def test_the_report_counts_a_case_once_and_keeps_its_phases_apart(study):
    table = constructed(halved, ["join"], ["ssbd"], "smoke").overheads()
    cases, details = (table[table["level"] == one].to_dict("records") for one in ("case", "detail"))
    assert len(cases) == 4 and not any("phase" in row["case"] for row in cases)
    assert {row["metric"] for row in details} == {"time", "cache misses"}


@pytest.mark.parametrize(("l3_kib", "cells"), [(24 << 10, 2), (256 << 10, 0)])
def test_table_2_has_a_build_beyond_the_cache_only_if_it_was(study, l3_kib, cells):
    points = slowdowns.measured_slowdowns(constructed(halved, ["join"], l3_kib=l3_kib))
    assert points["value"].tolist() == pytest.approx([100] * cells)
    assert points["series"].tolist() == ["Exceeds the LLC"] * cells


def test_the_interval_of_the_largest_of_many_ratios_covers():
    rng = np.random.default_rng(0)
    tables = (pd.DataFrame(rng.lognormal(0, 0.1, (6, 12))) for _ in range(200))
    found = [slowdowns.summarised(table, "max") for table in tables]
    assert np.mean([low <= 1 <= high for _, low, high in found]) >= 0.94
    assert np.mean([value > 1 for value, _, _ in found]) > 0.99
