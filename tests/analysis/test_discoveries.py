"""What counts as resolved among many intervals, and what the mechanisms leave of a TEE's cost."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from scipy.stats import false_discovery_control

from support.constructed import constructed
from teecost.analysis import causes, overheads
from teecost.analysis.stats import Estimate, discoveries
from teecost.analysis.table import frame
from teecost.experiments.sample import Sample
from teecost.report.drawing.causes import state_origin


def campaign(seed, effects=(), comparison="b-vs-a", cases=120):
    """Six pairs of each case, with drift and 1.5 % of noise. The first cases have `effects`."""
    rng, rows = np.random.default_rng(seed), []
    for case, effect in enumerate([*effects, *[1] * (cases - len(effects))]):
        shared = {"comparison": comparison, "experiment": "e", "scale": "quick", "case": str(case)}
        shared |= {"metric": "time", "unit": "s", "cpus_busy": 1, "fact": False, "imported": False}
        for pair in range(6):
            level = rng.lognormal(0, 0.2)
            rows += [
                shared
                | {"pair": pair, "side": side, "run": f"{case} {pair} {side}"}
                | {"value": level * by * rng.lognormal(0, 0.015)}
                for side, by in (("baseline", 1), ("target", effect))
            ]
    return frame(rows)


def judged(*tables):
    return overheads.tabulate(tables).query("level == 'case'")


def test_few_control_campaigns_resolve_anything_though_all_have_intervals_that_exclude_zero():
    tables = [judged(campaign(seed)) for seed in range(20)]
    assert all(((table["low"] > 1) | (table["high"] < 1)).any() for table in tables)
    assert sum(table["resolved"].any() for table in tables) <= 3
    quiet = next(table for table in tables if not table["resolved"].any())
    assert set(quiet["verdict"]) == {"no difference"}


def test_a_true_tenth_among_them_is_found():
    tables = [judged(campaign(seed, [1.1])) for seed in range(20)]
    assert sum(table["resolved"].iloc[0] for table in tables) >= 16


def test_a_twentieth_of_the_discoveries_beside_it_are_false():
    rng, shares = np.random.default_rng(1), []
    for _ in range(2000):
        ratios = rng.normal(0, 0.021, (120, 6))
        ratios[0] += np.log(1.1)
        t = ratios.mean(axis=1) / ratios.std(axis=1, ddof=1) * 6**0.5
        found = np.asarray(discoveries(pd.Series(2 * special.stdtr(5, -abs(t)))))
        shares.append(found[1:].sum() / max(1, found.sum()))
    assert 0.035 < np.mean(shares) < 0.06


def test_another_comparisons_large_effects_do_not_lower_the_bar_for_a_control():
    both = judged(campaign(1), campaign(2, [2] * 600, "tee-vs-a", 600))
    control = both["comparison"] == "b-vs-a"
    assert discoveries(both["p"])[control].any(), "one family alone would call some resolved"
    assert both["resolved"].tolist() == (~control).tolist()


@given(st.lists(st.floats(0, 1).map(lambda p: p**4), min_size=1, max_size=50))
def test_the_rule_is_that_of_scipy(p):
    adjusted = false_discovery_control(p)
    if np.abs(adjusted - 0.05).min() > 1e-9:
        assert discoveries(pd.Series([*p, np.nan])).tolist() == [*(adjusted <= 0.05), False]


@given(st.floats(-1, 1), st.floats(1e-6, 1), st.integers(1, 50), st.floats(0, 0.1))
def test_the_p_value_agrees_with_the_interval(mean, variance, freedom, rounding):
    estimate = Estimate(mean, variance, freedom, rounding)
    _, low, high = estimate.ratio()
    assert (estimate.p_value() < 0.05) == (not low <= 1 <= high)


def test_a_tee_stands_beside_its_own_mechanisms_on_its_own_host():
    slower = {"plain": 1, "sgx": 6, "ssbd": 3, "gramine": 1.5, "bounce": 9}

    def samples(experiment, case, kind):
        return [Sample("throughput", "GiB/s", [10 / slower[kind]])]

    results = constructed(samples, ["scan"], list(slower)[1:], "smoke", noise=0.01)

    def medians():
        table = causes.as_slowdowns(causes.tabulate(results))
        table = table[table["experiment"] == "scan"]
        assert ((table["low"] < table["ratio"]) & (table["ratio"] < table["high"])).all()
        return table.groupby("mechanism")["ratio"].median().to_dict()

    measured = dict(list(slower.items())[1:])
    left = {causes.IF_OVERLAPPING: 2, causes.IF_ADDING: 6 / 4.5}
    assert medians() == pytest.approx(measured | left, rel=0.02)
    assert state_origin(causes.tabulate(results)) == (
        "Origin: the authors' data; measured on sgx and ssbd, gramine, bounce (no TEE); "
        "derived by formula."
    )
    for side in results.data.sides:
        if side["comparison"] == "ssbd-vs-plain":
            side["target"]["host"] = "another"
    assert medians() == pytest.approx(measured | {causes.UNEXPLAINED: 4}, rel=0.02)


def test_the_mitigation_explains_the_authors_plain_histogram():
    table = causes.tabulate(constructed(None, []))
    own = table[table["case"] == "fig07 Plain loop: 32"].set_index("mechanism")["ratio"]
    assert own["sgx"] > 2.9 and own[causes.UNEXPLAINED] == pytest.approx(1, abs=0.02)
    assert own["ssbd"] * own[causes.UNEXPLAINED] == pytest.approx(own["sgx"])
