"""Which runs count in the table of overheads, and what is said about its rows."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import teecost
from support import TESTS
from support.campaigns import TWINS, copy_runs, stored_runs
from support.constructed import fill
from teecost.analysis.campaign import Campaign
from teecost.analysis.cautions import find_cautions
from teecost.analysis.findings import findings
from teecost.analysis.overheads import tabulate
from teecost.analysis.points import Results
from teecost.analysis.table import frame
from teecost.commands import check, export
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import Problem
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.report import decision
from teecost.store import archive
from teecost.store.rows import case_name
from teecost.store.runs import Run

SIDES = {"baseline": "plain", "target": "sev"}


def campaign_of(noise=0.01, cpus_busy=2.0, seed=1, **experiments):
    """Each experiment has quantities: labels, metric, unit, and both sides' true values."""
    rng, results = np.random.default_rng(seed), Results()
    results.data.config = replace(results.config, experiments={})
    for name, quantities in experiments.items():
        shared = {"experiment": name, "comparison": "sev-vs-plain"}
        manifests = [
            shared
            | {"side": side, "target": {"name": kind, "kind": kind, "host": "h"}}
            | {"host": {"cpus": "2"}, "parameters": {}}
            for side, kind in SIDES.items()
        ]
        shared |= {"cpus_busy": cpus_busy, "fact": False, "imported": False, "scale": "quick"}
        rows = [
            shared
            | labels
            | {"case": case_name(labels), "metric": metric, "unit": unit, "pair": pair}
            | {"side": side, "kind": SIDES[side], "value": value * rng.lognormal(0, noise)}
            | {"run": f"{labels.get('clients', labels)} {pair} {side}"}
            for labels, metric, unit, *values in quantities
            for pair in range(6)
            for side, value in zip(SIDES, values, strict=True)
        ]
        fill(results, name, frame(rows), [Run(Path(), manifest, "") for manifest in manifests])
    return results.data


def queries(**milliseconds):
    return [({"query": name}, "time", "ms", *both) for name, both in milliseconds.items()]


def mix(clients, rates, **latencies):
    """The weights give each script the same share of the rates."""
    total = {"clients": clients, "script": "(all)"}
    found = [(total, "throughput", "transactions/s", *rates), (total, "p99", "ms", 20, 30)]
    for name, both in latencies.items():
        script, shares = total | {"script": name}, (rate / len(latencies) for rate in rates)
        found += [(script, "throughput", "transactions/s", *shares), (script, "p50", "ms", *both)]
    return found


def said(campaign):
    return " ".join(map(str, findings(campaign)))


def summary(campaign):
    campaign.study.figures.mkdir(parents=True, exist_ok=True)
    decision.write(campaign)
    return BeautifulSoup((campaign.study.figures / "summary.html").read_text(), "html.parser")


def test_r1_a_later_baseline_alone_hides_no_pairs_and_the_export_keeps_them(study, tmp_path):
    shutil.copytree(TESTS / "fixtures/format-1", study.raw)
    baselines = [
        run
        for run in stored_runs(study, experiment="histogram").counted
        if run.manifest["side"] == "baseline"
    ]
    for number, run in enumerate([*baselines, baselines[0]]):
        alone = {"id": f"2027-{number}", "sides": ["baseline"], "alone": "it is forced on"}
        later = {"started": "2027-01-01T00:00:00+00:00", "series": "0" * 12}
        copy_runs(study, [run], pair=alone, **later)
    export.write(study, load_config(), tmp_path / "a.tar.gz")
    archive.unpack(study, tmp_path / "a.tar.gz", "copy")
    for name in ("default", "copy"):
        (row,) = Results(name).overheads("histogram").query("level == 'case'").itertuples()
        assert row.n == 6 and row.ratio > 0


@pytest.mark.slow
def test_r2_only_the_commands_that_the_config_names_count(study):
    def measured(**seconds):
        commands = {
            name: {"run": f"echo took {value}", "pattern": r"took (\d+)", "unit": "s"}
            for name, value in seconds.items()
        }
        own = json.dumps({"command": {"commands": commands}})
        config = load_config([], [*TWINS, f"experiments={own}"])
        assert measure(study, plan(config)) == []
        cases = Campaign(study, config).overheads.query("level == 'case'")
        return dict(zip(cases["label"], cases["baseline"].round(), strict=True))

    assert measured(a=5) == {"a": 5}
    assert measured(a=6) == {"a": 6}
    assert measured(b=7) == {"b": 7}
    assert measured(a=5) == {"a": 5}


def limited_by(campaign, limit):
    taken, rows = campaign.parts["transactions"]
    limits = [
        {"comparison": "sev-vs-plain", "side": side, "case": f"clients={clients}", "limit": limit}
        for side in SIDES
        for clients in rows["clients"].unique()
    ]
    campaign.parts["transactions"] = replace(taken, limits=limits), rows
    return campaign


def priced(campaign, **config):
    campaign.config = replace(campaign.config, hosts=(HostSpec("h", price=0.72),), **config)
    return campaign


def ranking(campaign):
    rows = summary(campaign).select("#cost tr")[1:]
    return [[" ".join(cell.get_text().split()) for cell in row.select("td")] for row in rows]


def test_prices_match_a_computation_by_hand(study):
    quantities = [*mix(16, (390, 190), a=(1, 2)), *mix(64, (400, 200), a=(1, 2))]
    campaign = priced(limited_by(campaign_of(noise=0.02, transactions=quantities), "cpu"))
    runs = campaign.rows("transactions").query("clients == 64 and script == '(all)'")
    rates = runs.query("metric == 'throughput'").pivot(index="pair", columns="side", values="value")
    # Student's t for six pairs is 2.5706.
    logs = np.log(rates.assign(machines=rates["baseline"] / rates["target"]))
    mean, margin = np.exp(logs.mean()), np.exp(2.5706 * logs.std() / 6**0.5)

    def spelt(value, margin):
        form = "{:.3f}" if value < 1 else "{:.2f}" if value < 10 else "{:,.0f}"
        return f"{form} ({form} to {form})".format(value, value / margin, value * margin)

    million = 0.72 / 3600 * 1e6 / mean
    assert million["baseline"] == pytest.approx(0.5, rel=0.03)
    plain, sev = ranking(campaign)
    assert plain[:2] == ["1. plain", "baseline"] and sev[0] == "2. sev"
    assert plain[2:4] == [spelt(million["baseline"], margin["baseline"]), "526"]
    assert sev[2].startswith(spelt(million["target"], margin["target"])[:4])
    assert sev[3] == spelt(730 * 0.72 * mean["machines"], margin["machines"])
    assert "replaying its memory" in sev[4]
    # More machines do nothing for a hot row.
    assert ranking(limited_by(campaign, "locks"))[1][3] == "at least 526"


def test_a_latency_limit_gives_each_side_its_own_load(study):
    quantities = [*mix(4, (100, 50), a=(1, 2)), *mix(8, (200, 100), a=(1, 2))]
    quantities += mix(16, (300, 150), a=(1, 2))
    tails = {4: (5, 10), 8: (15, 30), 16: (40, 80)}
    quantities = [one for one in quantities if one[1] != "p99"]
    quantities += [({"clients": n, "script": "(all)"}, "p99", "ms", *tails[n]) for n in tails]
    campaign = limited_by(campaign_of(noise=0.001, transactions=quantities), "cpu")
    text = said(priced(campaign, latency_limit=20))
    assert re.search(
        r"p99 of 20 ms, plain did 200 \S+ with 8 clients.* sev did 50.0 \S+ with 4 ", text
    )
    assert re.search(r"needs (299|300)\.\d % more capacity", text)
    assert "sev had no load within a p99 of 7 ms" in said(priced(campaign, latency_limit=7))


def test_weights_make_the_headline_the_time_of_a_mean_call(study):
    campaign = campaign_of(noise=0.001, sql=queries(often=(1, 2), rare=(100, 100)))
    weights = {"sql": {"weights": {"often": "900", "rare": "1"}}}
    campaign.config = replace(campaign.config, settings=weights)
    (total,) = campaign.overheads.query("level == 'total'").itertuples()
    assert total.extra_time == pytest.approx(90, abs=0.5) and total.metric == "weighted time"
    assert total.baseline == pytest.approx(1 / 901, rel=0.01)
    assert re.search("weighted by their calls.*'often' alone is 90 % of that time", said(campaign))
    weights["sql"]["weights"]["failed"] = "99"
    assert "queries with 9.9 % of the calls were not measured" in said(campaign)


def test_each_service_is_a_workload_of_its_own(study):
    rates = {"web": (100, 100), "api": (100, 20)}
    quantities = [({"service": n, "part": n}, "throughput", "requests/s", *rates[n]) for n in rates]
    campaign = campaign_of(service=quantities)
    found = check.judge(campaign, 250)
    assert {own["service"]: own["result"] for own in found["workloads"]} == {
        "web": "within",
        "api": "beyond",
    }
    text = summary(campaign).get_text()
    assert all(f"requests to {name}" in text and f"For {name}" in text for name in rates)


@pytest.mark.parametrize(
    ("limit", "result"), [(30, "within"), (10, "beyond"), (20, "inconclusive")]
)
def test_check_holds_the_whole_interval_against_the_limit(study, limit, result):
    campaign = campaign_of(sql=queries(a=(1, 1.2)))
    assert check.judge(campaign, limit)["result"] == result
    campaign.problems = [Problem("failed", "A query failed.", "sql")]
    assert check.judge(campaign, limit)["result"] == result.replace("within", "inconclusive")


def test_a_remedy_is_named_only_for_a_cause_that_was_measured(study):
    campaign = campaign_of(sql=queries(a=(1, 2)))
    assert "no counter shows a cause" in summary(campaign).get_text()
    taken, rows = campaign.parts["sql"]
    more = {"comparison": "sev-vs-plain", "case": "a", "counter": "disk traffic"}
    counters = [more | {"baseline": 1, "target": 2}]
    campaign.parts["sql"] = replace(taken, counters=counters, counted=["sev-vs-plain"]), rows
    text = summary(campaign).select_one("#causes").get_text()
    assert "larger SWIOTLB" in text and "Evidence: Both SEV papers" in text and "vCPU" not in text
    assert "No target was shown" in summary(campaign_of(sql=queries(a=(1, 1)))).get_text()


def test_r5_a_scripts_row_is_its_own_latency(study):
    campaign = campaign_of(transactions=mix(8, (1600, 100), slow=(1, 30), untouched=(1, 1)))
    rows = decision._parts(campaign.overheads).set_index("name")
    assert rows["verdict"].to_dict() == {"slow, p50": "slower", "untouched, p50": "no difference"}
    assert rows.loc["slow, p50", "extra_time"] == pytest.approx(2900, rel=0.03)


def test_r6_a_percentile_that_most_runs_lack_is_not_shown(study):
    quantities = mix(8, (100, 90), a=(1, 1))
    quantities.append(({"clients": 8, "script": "(all)"}, "p50", "ms", 1, 1))
    campaign = campaign_of(transactions=quantities)
    taken, rows = campaign.parts["transactions"]
    campaign.parts["transactions"] = taken, rows.query("metric != 'p99' or pair == 0")
    (tail,) = campaign.overheads.query("metric == 'p99'").itertuples()
    assert np.isnan(tail.baseline) and "too few transactions" in tail.reading
    text = summary(campaign).get_text()
    assert "p50 latency (ms)" in text and "p99" not in text and "slowest 1 %" not in text


@pytest.mark.parametrize(
    ("loads", "limit", "needs_more"),
    [
        ({16: (390, 190), 64: (400, 200)}, "cpu", True),
        ({16: (390, 190), 64: (400, 200)}, "locks", False),  # all wait for one row's lock
        ({16: (390, 100), 64: (400, 200)}, "cpu", False),
        ({60: (400, 200), 64: (400, 200)}, "cpu", False),
        ({64: (400, 200)}, "cpu", False),
    ],
)
def test_r7_capacity_is_named_only_if_busy_cpus_limit_both(study, loads, limit, needs_more):
    quantities = [row for clients, rates in loads.items() for row in mix(clients, rates, a=(1, 2))]
    text = said(limited_by(campaign_of(transactions=quantities), limit))
    assert ("the same load needs" in text) == needs_more


def test_r8_the_total_time_leads(study):
    short = {f"short{number}": (0.7, 1.0) for number in range(12)}
    campaign = campaign_of(noise=0.002, sql=queries(long=(50, 50), longer=(60, 60), **short))
    (total,) = campaign.overheads.query("level == 'total'").itertuples()
    assert total.extra_time == pytest.approx(100 * (122 / 118.4 - 1), abs=0.2)
    assert (total.metric, total.baseline) == ("total time", pytest.approx(0.1184, rel=0.01))
    assert f"take {total.extra_time:.1f} % more time" in said(campaign)
    assert "in total over 14 cases" in said(campaign)


def test_r9_a_wide_interval_is_inconclusive_and_its_pairs_would_narrow_it(study):
    campaign = campaign_of(noise=0.3, sql=queries(a=(1, 1)))
    row = campaign.overheads.iloc[0]
    assert row["verdict"] == "inconclusive" and not row["resolved"]
    assert f"about {row['pairs_needed']:,.0f} pairs would narrow" in said(campaign)
    assert "no difference" not in summary(campaign).get_text()
    spread = (row["variance"] * 6) ** 0.5
    logs = np.random.default_rng(1).normal(0, spread, int(row["pairs_needed"]))
    found = teecost.overhead(np.ones(len(logs)), np.exp(logs))
    assert found.high / found.ratio == pytest.approx(1.05, abs=0.01)


def test_r10_a_query_and_a_script_of_one_name_have_a_row_each(study):
    campaign = campaign_of(
        sql=queries(**{"look, p50": (1, 2)}), transactions=mix(8, (9, 9), look=(1, 3))
    )
    assert decision._parts(campaign.overheads)["name"].nunique() == 2


def test_r10_the_largest_ten_are_the_largest(study):
    times = {f"q{number:02}": (1, 1 + number / 10) for number in range(1, 15)}
    chart = summary(campaign_of(noise=0.001, sql=queries(**times))).svg.get_text()
    assert [name for name in times if name in chart] == list(times)[4:]
    assert "the largest 10 of 14" in chart


def test_r10_no_more_cpus_are_busy_than_there_are():
    usage = {"wall_seconds": 10, "host_busy_seconds": 21, "user_seconds": 0, "system_seconds": 0}
    manifest = {"experiment": "e", "comparison": "c", "side": "target", "usage": usage}
    manifest |= {"target": {"name": "t", "kind": "plain", "host": "h"}, "host": {"cpus": "2"}}
    (problem,) = find_cautions([Run(Path(), manifest, "")])
    assert "kept 2.0 of the 2 CPUs" in problem.reason


def test_r10_the_summary_says_how_many_cautions_it_folds_away(study):
    campaign = campaign_of(sql=queries(a=(1, 2)))
    campaign.problems = [Problem("noise", f"Caution number {number}.") for number in range(13)]
    cautions = summary(campaign).find(id="cautions")
    assert "3 of 13 are shown" in cautions.get_text()
    assert len(cautions.details.find_all("li")) == 13


def test_the_interval_of_a_total_covers_even_if_the_cases_of_a_round_move_together(study):
    campaign = campaign_of(sql=queries(**{f"q{number}": (80, 100) for number in range(5)}))
    rng, rows, covered = np.random.default_rng(2), campaign.rows("sql"), 0
    for _ in range(100):
        luck = rng.lognormal(0, 0.1, 6)[rows["pair"]] ** (rows["side"] == "target")
        total = tabulate([rows.assign(value=rows["value"] * luck)]).iloc[0]
        covered += total["extra_low"] <= 25 <= total["extra_high"]
    assert 88 <= covered < 100


def test_one_of_our_workloads_is_given_with_its_time_and_several_are_counted():
    slower, same = ([({"bins": 1}, "time", "s", 1, target)] for target in (1.5, 1))
    assert said(campaign_of(noise=1e-5, histogram=slower)).startswith(
        "On sev, against plain, the cases of histogram take 50.0 % more time (95 % interval: "
    )
    both = said(campaign_of(noise=1e-3, histogram=slower, scan=same))
    assert "1 of 2 workloads took longer. Most of all, the cases of histogram take" in both
