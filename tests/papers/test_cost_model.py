"""The cost model: its arithmetic, what it may and may not see, and what its text says."""

from dataclasses import replace

import numpy as np
import pytest
from teecost.papers.sgx.cost import errors, evidence, phases
from teecost.papers.sgx.cost.model import Access, Pattern, predict, slowdown

from support.constructed import constructed
from teecost.experiments import EXPERIMENTS
from teecost.experiments.base import Sample
from teecost.published import shipped
from teecost.study import PROJECT

LEVEL = {pattern: {1024: 1} for pattern in Pattern}
ALL = ("histogram", "random", "scan", "join", "query")
COSTS = {"scan": 1.25, "read": 2, "write": 3, "plain": 4, "unrolled": 1.5, "simd": 99, "chase": 99}


def campaign(slower=2, experiments=ALL):
    """Each microbenchmark has its own slowdown. That of joins and queries is `slower`."""

    def samples(experiment, case, kind):
        own = case.get("access") or case.get("variant") or experiment
        cost = 1 if kind == "plain" else slower if experiment in ("join", "query") else COSTS[own]
        if experiment == "scan":
            return [Sample("throughput", "GiB/s", [1e-9 / cost])]
        # So slow that a phase's accesses account for all of its time.
        if experiment in ("histogram", "random"):
            return [Sample("time", "s" if experiment == "histogram" else "ns", [1e9 * cost])]
        times = {
            "pht": {"build": 1, "probe": 3},
            "rho": {"histogram_1": 2, "probe": 2},
            None: {"selection_1": 1, "selection_2": 2, "join_1": 1},
        }[case.get("algorithm")] | {"total": 5}
        return [Sample("time", "s", [cost * one], {"phase": name}) for name, one in times.items()]

    (found,) = evidence.measured(constructed(samples, experiments, ("ssbd",), "smoke", pairs=2))
    return found


@pytest.fixture(scope="module")
def ours():
    return campaign()


@pytest.fixture(scope="module")
def theirs():
    return evidence.authors()


def made(*cases):
    """From (slowdown of the scan's working set, measured slowdown) for each case."""
    curves = LEVEL | {Pattern.LINEAR: {10.0**n: ratio for n, (ratio, _) in enumerate(cases)}}
    own = [
        evidence.Case(
            f"c{n}", "Join", {"p": [Access(Pattern.LINEAR, 10.0**n)]}, 10, {}, 10 * to, (2, 2)
        )
        for n, (_, to) in enumerate(cases)
    ]
    return evidence.Evidence({"source": "Made"}, curves, own)


def test_curves_are_straight_on_logarithmic_axes_and_level_beyond_their_ends():
    curves = {Pattern.READ: {1600: 4, 100: 1}}
    found = [slowdown(curves, Access(Pattern.READ, size)) for size in (0, 100, 400, 1e9)]
    assert found == pytest.approx([1, 1, 2, 4])


def test_dependent_writes_beyond_the_histograms_also_pay_for_their_size():
    curves = {Pattern.DEPENDENT: {100: 3}, Pattern.WRITE: {10: 9, 100: 2, 1000: 5}}
    found = [slowdown(curves, Access(Pattern.DEPENDENT, size)) for size in (10, 100, 1000)]
    assert found == pytest.approx([3, 3, 7.5])


def test_a_prediction_lies_among_the_microbenchmarks_for_every_case_of_every_scale():
    rng = np.random.default_rng(9)
    for scale in ("smoke", "quick", "paper"):
        joins, queries = (EXPERIMENTS[name].cases(scale) for name in ("join", "query"))
        names = ("algorithm", "variant", "build_rows", "probe_rows", "threads")
        described = [phases.join(*map(case.get, names), 512 << 10) for case in joins]
        described += [phases.query(*case.values(), 512 << 10) for case in queries]
        for one in described:
            ratios = rng.uniform(0.5, 9, len(Pattern))
            curves = {pattern: {64: ratio} for pattern, ratio in zip(Pattern, ratios, strict=True)}
            times = {name: rng.uniform(0.1, 5) for name in one}
            assert predict(LEVEL, one, 7, times) == pytest.approx(7)
            assert ratios.min() - 1e-9 <= predict(curves, one, 1, times) <= ratios.max() + 1e-9


def test_each_phase_of_a_campaign_gets_its_own_microbenchmark(ours):
    table = errors.errors(ours).set_index("Case")
    assert len(table) == 6, "the joins that time a lock or an allocator are left out"
    assert table[errors.PREDICTED].iloc[:2].to_dict() == pytest.approx(
        {
            "PHT, 0.75 with 3 MiB, 1 thread": 5000 * (1 * 4 + 3 * 2) / 4,
            "RHO unrolled, 0.75 with 3 MiB, 1 thread": 5000 * (2 * 1.5 + 2 * 2) / 4,
        }
    )
    # Its selections are scans, and its join mixes scans, reads and writes.
    predicted = table.loc["Q12 tuned, SF 0.01", errors.PREDICTED]
    assert 5000 * (3 * 1.25 + 1.25) / 4 < predicted < 5000 * (3 * 1.25 + 3) / 4


def test_only_the_time_of_a_phases_accesses_is_slowed():
    curves, costs = {Pattern.READ: {1: 3}}, {Pattern.READ: {1: 0.002}}
    probe = {"probe": [Access(Pattern.READ, 1, rows=1000)]}
    assert predict(curves, probe, 10, {"probe": 10}, costs) == pytest.approx(10 + 2 * 2)
    assert predict(curves, probe, 10, {"probe": 10}, costs, threads=2) == pytest.approx(10 + 1 * 2)
    assert predict(curves, probe, 1, {"probe": 1}, costs) == pytest.approx(3)


def test_no_prediction_is_shown_where_a_guess_is_as_good():
    for cases, shown in (([(2.1, 2), (4.2, 4)], True), ([(2.4, 2), (2.4, 2)], False)):
        found = made(*cases)
        assert (errors.PREDICTED in set(errors.points([found])["series"])) == shown
        assert (errors.listing(found)["Predicted (ms)"] != "-").all() == shown


def test_a_measured_target_time_changes_no_prediction(ours):
    before, after = errors.errors(ours), errors.errors(campaign(slower=7))
    assert after[errors.TARGET].tolist() == pytest.approx(3.5 * before[errors.TARGET])
    assert after[errors.PREDICTED].tolist() == before[errors.PREDICTED].tolist()


def test_nor_does_one_of_the_authors(theirs, monkeypatch):
    table = shipped.statistics("sgx").copy()
    inside = (table["style"] != "plain") & (table["style"] != "plain/2")
    table.loc[inside & ~table["item"].isin(["fig05", "fig07", "fig13", "fig14"]), "mean"] *= 3
    monkeypatch.setattr(shipped, "statistics", lambda paper: table)
    before, after = errors.errors(theirs), errors.errors(evidence.authors())
    assert after[errors.TARGET].tolist() == pytest.approx(3 * before[errors.TARGET])
    assert after[errors.PREDICTED].tolist() == before[errors.PREDICTED].tolist()


def test_the_mean_guess_leaves_its_own_case_out():
    table = errors.errors(made((1, 1), (1, 2), (5, 4)))
    assert table[errors.MODEL].tolist() == pytest.approx([0, -50, 25])
    assert table[errors.MEAN].tolist() == pytest.approx([200, 25, -62.5])
    assert table[errors.NONE].tolist() == pytest.approx([0, -50, -75])


@pytest.mark.parametrize(
    ("cases", "said"),
    [
        (
            [(2.1, 2), (4.2, 4)],
            ["is 5.0 %", "is better than guessing the mean slowdown (75"],
        ),
        ([(2.4, 2), (2.4, 2)], ["no better than guessing the mean", "and better than"]),
        ([(1, 1.05), (1, 1.05)], ["no better than guessing no slowdown (4.8 %)"]),
        (
            [(2, 2)],
            ["That is better than guessing no slowdown (50.0 %).", "than no slowdown in 1."],
        ),
    ],
)
def test_the_text_says_when_a_guess_is_as_good(cases, said):
    text = errors.finding(made(*cases))
    assert [words for words in said if words not in text] == []


def test_a_missing_microbenchmark_is_named_and_nothing_is_predicted(theirs):
    found = campaign(experiments=("histogram", "scan", "join"))
    assert "random reads, random writes. Measure them" in errors.finding(found)
    assert set(errors.points([theirs, found])["source"]) == {theirs.about["source"]}


def test_only_the_two_timed_sides_are_measurements(ours, theirs, monkeypatch):
    monkeypatch.setattr(errors, "trusted", lambda table: [True] * len(table))
    for found, origin in ((ours, "measured"), (theirs, "authors")):
        points = errors.points([replace(found, cases=found.cases[:3])])
        timed = points["series"].isin([errors.BASELINE, errors.TARGET])
        assert points["origin"][timed].tolist() == [origin] * 6
        assert points["n"][timed].ge(2).all()
        assert points["origin"][~timed].tolist() == ["derived"] * 12


def test_the_docs_give_the_errors_on_the_authors_data(theirs):
    table = errors.errors(theirs)
    page = (PROJECT / "docs" / "method.md").read_text()
    joins = table["workload"] == "Join"
    for rows in (table, table[joins], table[~joins]):
        medians = " | ".join(f"{one:.1f}" for one in rows[errors.PREDICTORS].abs().median())
        assert f"| {len(rows)} | {medians} |" in page
    assert "(n = 16) it is 6.7 %: better than guessing the mean" in errors.finding(theirs)
