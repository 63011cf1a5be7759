"""The analyses of Figures 6 and 7, on constructed tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from teecost.papers.sev_databases import plan_flips
from teecost.papers.sev_databases.claims import CLAIMS
from teecost.papers.sev_databases.operators import BY_MEMORY, with_operator_memory
from teecost.papers.sev_databases.plan_flips import LEAD, LOSS, flips, sentences, sweep

from support.constructed import constructed
from teecost.claims import measured
from teecost.experiments.base import Sample, with_settings
from teecost.experiments.registry import EXPERIMENTS
from teecost.papers import catalog

BOUNDS = (2, 6, 21, 51)


def table(hash_on_target, hash_on_baseline=0.9, noise=0.005, pairs=6, seed=0):
    """The merge join takes 1, the planner hashes, and whole runs drift by far more than `noise`."""
    rng, rows = np.random.default_rng(seed), []
    for side, times in (("baseline", hash_on_baseline), ("target", hash_on_target)):
        for pair in range(pairs):
            drift = rng.lognormal(0, 0.3)
            for bound, time in zip(BOUNDS, np.broadcast_to(times, 4), strict=True):
                for join, value in (("hash", time), ("merge", 1), ("planner", time)):
                    rows.append([side, pair, bound, join, value * drift * rng.lognormal(0, noise)])
    runs = pd.DataFrame(rows, columns=["side", "pair", "bound", "join", "value"])
    return runs.assign(joins=runs["join"].replace("planner", "hash"))


def test_a_known_flip_is_found_where_it_is_with_what_the_planner_loses():
    runs = table([0.9, 0.95, 1.2, 1.2])
    found = sweep(runs)
    assert flips(found).query("differs and clear").index.tolist() == [21, 51]
    values = found.set_index(["panel", "side"]).sort_index()["value"]
    assert values[LEAD, "target"].tolist() == pytest.approx([-10, -5, 20, 20], abs=1)
    assert values[LOSS, "target"].tolist() == pytest.approx([0, 0, 20, 20], abs=1)
    assert values[LOSS, "baseline"].tolist() == pytest.approx([0] * 4, abs=1)
    on_baseline, on_target = sentences(runs).split("On the target")
    assert (
        "flips at l_quantity < 21 and 51: the hash join is the faster on the baseline and the "
        "merge join on the target"
    ) in on_baseline
    assert "No loss" in on_baseline and "at l_quantity < 51." in on_target


def test_a_smaller_lead_is_no_flip():
    text = sentences(table(0.97))
    assert "No flip is clear at any of the 4 bounds." in text
    assert "The hash join is the faster on both sides at l_quantity < 2, 6, 21 and 51." in text


def test_too_few_pairs_and_a_lone_baseline_give_no_flip():
    assert sentences(table(1.2, pairs=5)) == "With under 6 pairs, the joins are not compared."
    assert "no flip can be looked for" in sentences(table(1.2).query("side == 'baseline'"))


def test_noise_alone_is_not_called_a_flip():
    found = [flips(sweep(table(1, 1, noise=0.05, seed=seed))) for seed in range(20)]
    assert sum(one["differs"].sum() for one in found) > 20
    assert not any((one["differs"] & one["clear"]).any() for one in found)


@pytest.mark.parametrize("looks", [4, 8])
def test_a_tie_is_rarely_resolved_at_any_bound_and_costs_the_planner_nothing(looks):
    """The worst case for a false flip: the other side's lead is beyond doubt, so this decides."""
    logs = np.random.default_rng(1).normal(0, 0.05, (500, looks, 6, 3))
    leads = np.array([[plan_flips._mean(b[:, 0] - b[:, 1], looks) for b in one] for one in logs])
    against = logs[..., 2:] - logs[..., :2]
    losses = np.array([[plan_flips._loss(bound, looks) for bound in one] for one in against])
    assert 0 < (leads[..., 1] > 0).any(axis=1).mean() <= 0.05
    assert (losses[..., 1] > 0).any(axis=1).mean() <= 0.05
    assert (losses[..., 2] < 0).any(axis=1).mean() <= 0.05
    assert abs(losses[..., 0].mean()) < 0.002 < 0.01 < against.mean(axis=2).max(axis=2).mean()


def papers(experiment, case, kind):
    """CockroachDB has the paper's join times; PostgreSQL is twice as slow on a target."""
    sev, crdb = kind == "sev", case["engine"] == "cockroach"
    if experiment == "tpch":
        for q in range(1, 23):
            notes = {"operator": "Hash", "operator_bytes": q << 20, "spilled_bytes": q // 22}
            yield Sample("time", "s", [1 + sev * q / 100], {"query": f"Q{q}"}, notes=notes)
        return
    times = {"hash": (0.275, 0.309)[sev], "merge": (0.283, 0.286)[sev]}
    for join, time in (times | {"planner": times["hash"]}).items():
        for bound in BOUNDS:
            labels, notes = {"bound": bound, "join": join}, {"joins": "hash"}
            yield Sample("time", "s", [time if crdb else 1 + sev], labels, notes=notes)


def test_an_sev_comparison_judges_figure_7_on_the_papers_engine(study, monkeypatch):
    both = with_settings(EXPERIMENTS["plans"], {"engines": ["postgres", "cockroach"]})
    monkeypatch.setitem(EXPERIMENTS, "plans", both)
    results = constructed(papers, ["plans"], ["sev"], noise=0.0003)
    found = list(measured.comparisons(catalog.paper("sev-databases"), results))
    verdicts = {claim.id: measured.judge(claim, found).verdict for claim in CLAIMS}
    for name in ("hash-join-overhead", "merge-join-overhead", "best-join-changes"):
        assert verdicts[name] == "agrees"
    leads = plan_flips.with_sweep(results, results.points("sev-databases/fig07"))
    leads = leads.query("panel == @LEAD and x == 6")
    assert dict(zip(leads["series"], leads["value"], strict=True)) == pytest.approx(
        {"plain": -2.8, "sev": 8.0, "plain PostgreSQL": 0, "sev PostgreSQL": 0}, abs=0.15
    )


def test_runs_without_plans_have_no_memory_panel(study):
    def released(*case):
        return (replace(one, notes={}) for one in papers(*case))

    results = constructed(released, ["tpch"], ["sev"])
    points = with_operator_memory(results, results.points("sev-databases/fig06"))
    assert set(points.query("origin == 'measured'")["panel"]) == {"Overhead", "Time"}


def test_each_overhead_stands_at_its_querys_memory(study):
    results = constructed(papers, ["tpch"], ["sev"])
    points = with_operator_memory(results, results.points("sev-databases/fig06"))
    rows = points[points["panel"] == BY_MEMORY]
    assert rows["x"].tolist() == [q << 20 for q in range(1, 23)]
    assert rows["value"].tolist() == pytest.approx(range(1, 23))
    assert rows.query("spilled_bytes > 0")["query"].tolist() == ["Q22"]
