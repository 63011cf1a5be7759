"""What the default config measures, and what each paper's figures show of that."""

import shlex
from dataclasses import replace

import pytest

from support import constructed
from teecost.analysis.points import Results
from teecost.config.load import load_config
from teecost.experiments.base import Sample
from teecost.experiments.registry import BUILT_IN, FROM_CONFIG
from teecost.measure import choice, notices, rehearsal
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.papers import catalog
from teecost.report.drawing.output import facts_of
from teecost.study import RUN

FOUR_PAPERS = ("sev-databases", "sev-generations", "sgx", "nitro")


def test_v1_the_default_config_names_every_experiment_and_reaches_no_enclave():
    config = load_config()
    assert set(config.experiments) == BUILT_IN - FROM_CONFIG.keys()
    assert not [one for one in config.comparisons if one.target.kind in ("nitro", "sgx")]
    alone = [series for series in plan(config) if series.comparison.is_alone]
    assert {"relayed", "cpu", "plans"} <= {series.experiment.name for series in alone}
    assert {(tuple(series.sides), series.pairs) for series in alone} == {(("baseline",), 3)}


def test_an_engine_that_no_mechanism_here_can_run_is_measured_alone():
    config = load_config([], ["papers=duckdb-sgx", "only=tpch"])
    lacking = dict.fromkeys(["ssbd-vs-plain", "gramine-vs-plain"], "it cannot")
    (series,) = plan(replace(config, unavailable=lacking))
    assert series.case["engine"] == "duckdb" and not series.refusal


def measure_once(study, settings, item=None):
    """One pair of each case, or of those that an item draws. Give the results and the notices."""
    config = load_config([], settings)
    choice.make(study, config, list(config.comparisons), "local")
    config = choice.recall(study, config)
    planned = rehearsal.by_figure(config, plan(config))[item] if item else plan(config)
    planned = [replace(series, pairs=1) for series in planned]
    noted = measure(study, planned)
    notices.update(study, planned, noted)
    assert not [problem for problem in noted if problem.failed]
    return Results("default", "smoke"), noted


def is_measured(results, item):
    return (results.points(item.id)["origin"] == "measured").any()


@pytest.mark.slow
def test_v1_v5_the_default_run_fills_each_paper_and_its_hints_fill_more(study):
    results, noted = measure_once(study, ["scale=smoke"])
    lacked = {problem.experiment for problem in noted}
    assert set(results.data.experiments) | lacked == set(results.config.experiments) - {"boot"}
    assert "npb" in lacked and len(results.data.experiments) >= 19
    items = [item for item in catalog.items().values() if item.experiment]
    filled = [item for item in items if is_measured(results, item)]
    for paper in FOUR_PAPERS:
        assert len([item for item in filled if item.paper == paper and not item.is_table]) >= 3

    followed = []
    for item in (item for item in items if item not in filled):
        Results.opened = results
        facts = facts_of(item, results.points(item.id))
        assert facts.missing and facts.command, item.id
        start = f"{RUN}snakemake --cores 4 all --config "
        if facts.command.startswith(start) and not lacked & {*item.experiments} and not item.needs:
            later, _ = measure_once(study, shlex.split(facts.command.removeprefix(start)), item)
            # One pair gives no ratio, so its runs have to be in the figure's view.
            assert any(view["drawn"].any() for view in later.views(item.id)), item.id
            followed.append(item.id)
    assert {"sgx/fig11", "sgx/fig12", "duckdb-sgx/queries"} <= set(followed)


def kinds_in(results, item):
    points = results.points(item).query("origin == 'measured'")
    return set(" ".join(points["kinds"]).split())


def test_v2_a_figure_shows_its_own_tee_and_only_a_mechanism_that_causes_it(study):
    results = constructed.full_campaign("sgx", kinds=("ssbd", "small-pages"))
    assert kinds_in(results, "sgx/fig03") == {"plain", "ssbd"}
    assert kinds_in(results, "sgx/fig05") == {"plain", "small-pages"}
    assert kinds_in(results, "sgx/fig11") == kinds_in(results, "sgx/fig12") == {"plain"}
    results = constructed.full_campaign("sgx", kinds=("ssbd", "sgx", "nitro"))
    assert kinds_in(results, "sgx/fig11") == {"plain", "sgx"}


@pytest.mark.parametrize(("kind", "shown"), [("proxied", set()), ("sev-snp", {"sev-snp"})])
def test_v2_nitros_proxies_are_not_under_a_figure_on_sev(study, kind, shown):
    def samples(experiment, case, kind):
        return [Sample("throughput", "requests/s", [1000 if kind == "plain" else 500])]

    results = constructed.constructed(samples, ["redis"], kinds=(kind,), scale="quick")
    assert kinds_in(results, "sev-generations/fig08") == {"plain", *shown}
