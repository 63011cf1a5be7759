"""Any experiment's grid, from the config."""

from dataclasses import replace

import pytest

from support.databases import against_plain, planned
from teecost.analysis.points import Results
from teecost.claims.ledger import ledger
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.errors import ConfigError
from teecost.experiments.registry import EXPERIMENTS
from teecost.measure.campaign import measure

TWINS = against_plain("plain")


def cases(name, **grid):
    return [one.case for one in planned(TWINS, **{name: {"grid": grid}})]


def test_numbers_replace_and_words_choose():
    assert cases("histogram", variant="plain", bins=[2, 64], rows="1e4") == [
        {"variant": "plain", "unroll": 1, "bins": bins, "rows": 10_000} for bins in (2, 64)
    ]
    assert {one["bytes"] for one in cases("scan", bytes=["2MiB", "1_024"])} == {2 << 20, 1024}
    assert {one["steps"] for one in cases("proxies", steps=[30, 20])} == {"20 30"}
    assert cases("plans", bounds=[7, 3], scale_factor=2)[0] == {
        "engine": "postgres",
        "scale_factor": 2.0,
        "bounds": "3,7",
    }
    assert [one["terminals"] for one in cases("tpcc", warehouses=[2, 3])] == [8, 12]


@pytest.mark.parametrize("name", [n for n, one in EXPERIMENTS.items() if one.cases("smoke")])
def test_an_experiments_own_values_give_its_own_series_back(study, name):
    """So a grid measures nothing again that a campaign has."""
    for usual in planned(TWINS, **{name: {}})[:1]:
        numbers = {k: v for k, v in usual.case.items() if type(v) in (int, float)}
        given = {"grid": numbers} if numbers else {}
        again = {one.key: one for one in planned(TWINS, **{name: given})}
        assert again[usual.key].regridded == ()


@pytest.mark.parametrize(
    ("name", "grid", "cause"),
    [
        ("join", {"thread": 2}, "no parameter 'thread'. Did you mean 'threads'"),
        ("join", {"threads": 0}, "threads: 0. Give a whole number above 0"),
        ("join", {"threads": "1.5"}, "a whole number"),
        ("join", {"threads": "2; id"}, "a whole number"),
        ("join", {"threads": "1e99"}, "a whole number"),
        ("join", {"algorithm": "rhoo"}, "Did you mean 'rho'"),
        ("join", {"threads": []}, "a value, or a list"),
        ("join", {"threads": list(range(1, 99)), "build_rows": list(range(1, 99))}, "over 2,000"),
        ("histogram", {"bins": 3}, "powers of two"),
        ("histogram", {"unroll": 77}, "unroll: 77"),
        ("scan", {"selectivity": 101}, "at most 100"),
        ("numa", {"cores": "remote", "nothing": 1}, "no parameter"),
    ],
)
def test_a_wrong_grid_is_refused_with_the_fix(name, grid, cause):
    with pytest.raises(ConfigError, match=cause):
        cases(name, **grid)


def test_figures_show_the_configs_grid_and_say_that_it_is_not_the_papers(study, monkeypatch):
    settings = [*against_plain("plain"), "only=histogram"]
    grid = "experiments={histogram: {grid: {variant: plain, bins: [8, 32], rows: [5e5, 6e5]}}}"
    usual = planned(TWINS, histogram={})[:1]
    changed = planned(
        TWINS, histogram={"grid": {"variant": "plain", "bins": [8, 32], "rows": ["5e5", "6e5"]}}
    )
    assert measure(study, [replace(one, pairs=2) for one in (*usual, *changed)]) == []

    def drawn(*more):
        resolved.write(study, load_config([], [*settings, *more]))
        return Results().points("sgx/fig07").query("origin == 'measured'")

    assert set(drawn()["x"]) == {1} and not drawn()["source"].str.contains("grid").any()
    points = drawn(grid)
    # The figure has no axis for rows, so each of their values gets its own panels.
    assert [source.partition("scale, ")[2] for source in points["source"].unique()] == [
        f"not the paper's grid, rows {rows})" for rows in (500_000, 600_000)
    ]
    assert set(points["x"]) == {8, 32}
    assert points["text"].str.contains("The grid is not the paper's").all()
    assert set(ledger(Results(), ["sgx"])["measured"]) == {"not measured"}
