"""From three pairs of machines on, every interval is over the machines."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import teecost
from support.campaigns import copy_runs, stored_runs
from support.constructed import full_campaign
from teecost.analysis.campaign import Campaign
from teecost.analysis.findings import findings
from teecost.analysis.overheads import tabulate
from teecost.analysis.table import frame
from teecost.claims.ledger import ledger
from teecost.cli import main
from teecost.commands import export
from teecost.config.load import load_config
from teecost.errors import ConfigError
from teecost.measure import twins
from teecost.measure.campaign import measure
from teecost.measure.plan import host_groups, plan
from teecost.store import archive


def interval(*ratios):
    return np.exp(stats.ttest_1samp(np.log(ratios), 0).confidence_interval())


@pytest.mark.parametrize("count", [3, 5, 10])
def test_the_interval_covers_the_truth_where_machines_differ_more_than_runs(count):
    rng, trials, ratio = np.random.default_rng(count), 2000, 1.07
    speeds = rng.lognormal(0, 0.05, (trials, 2, count)).repeat(6, axis=2)
    times, labels = speeds * rng.lognormal(0, 0.01, speeds.shape), np.arange(count).repeat(6)

    def coverage(**options):
        found = (teecost.overhead(before, ratio * after, **options) for before, after in times)
        return np.mean([own.low <= ratio <= own.high for own in found])

    assert 0.93 <= coverage(machines=labels) <= 0.97
    assert coverage() < 0.65


def test_each_pair_of_machines_weighs_the_same_however_many_runs_it_has():
    baseline, target = [10.01, 10.32, 9.93, 20.44, 5.05], [11.06, 11.27, 11.18, 24.79, 5.1]
    logs = np.log(target) - np.log(baseline)
    expected = stats.ttest_1samp([logs[:3].mean(), *logs[3:]], 0).confidence_interval()
    found = teecost.overhead(baseline, target, machines=["b", "b", "b", "a", "c"])
    assert [found.low, found.high] == pytest.approx(np.exp(expected)) and found.n == 5
    assert teecost.overhead(baseline, target, list("aabbb")) == teecost.overhead(baseline, target)
    for labels in (["a", "b", "c"], ["a", "b", "c", None, "d"], "abcde"):
        with pytest.raises(ValueError, match="a label for each of the 5 pairs"):
            teecost.overhead(baseline, target, machines=labels)


def test_a_total_leaves_out_a_replicate_that_lacks_a_case():
    rng = np.random.default_rng(1)
    rows = [
        {"experiment": "sql", "comparison": "c", "case": case, "metric": "time", "unit": "s"}
        | {"replicate": replicate, "pair": 6 * replicate + pair, "side": side, "imported": False}
        | {"value": seconds * factor ** (side == "target") * rng.lognormal(0, 1e-4)}
        | {"run": f"{case} {replicate} {pair} {side}"}
        for replicate, factor in enumerate([1.1, 1.2, 1.3, 9], 1)
        for case, seconds in [("a", 1), ("b", 10)][: 1 + (replicate < 4)]
        for pair in range(6)
        for side in ("baseline", "target")
    ]
    total, first, _ = tabulate([frame(rows)]).to_dict("records")
    assert [total["low"], total["high"]] == pytest.approx(interval(1.1, 1.2, 1.3), rel=2e-3)
    assert (total["replicates"], first["replicates"], first["n"]) == (3, 4, 24)
    assert first["verdict"] == "inconclusive" and first["reading"].endswith(" replicates")


def test_figures_and_claims_go_by_the_machines_too(study):
    def widths(**settings):
        results = full_campaign("sgx", noise=0.001, **settings)
        points = (results.points(f"sgx/{name}") for name in ("fig04", "fig08"))
        own = [p.query("origin == 'measured' and series != 'plain' and high > 0") for p in points]
        spreads = ledger(results)["measurement"].str.extract(r"± ([\d.e-]+)")[0].astype(float)
        return [*((p["high"] / p["low"]).max() for p in own), spreads.median()]

    low, high = interval(0.9, 1, 1.1)
    *figures, claims = widths(machines=(0.9, 1, 1.1))
    assert figures == pytest.approx([high / low] * 2, rel=0.02)
    assert claims > 30 * widths()[-1]


HOSTS = ["vm1", "vm2", "vm3", "cvm1", "cvm2", "cvm3"]


def listed(target=HOSTS[3:], baseline=HOSTS[:3], hosts=None, **more):
    targets = {"plain": {"host": baseline, "kind": "plain"}}
    targets["twin"] = {"host": target, "kind": "plain"} | more
    return [
        f"hosts={json.dumps(hosts or {name: {'ssh': f'{name}.example'} for name in HOSTS})}",
        f"targets={json.dumps(targets)}",
        *("comparisons=[{target: twin, baseline: plain}]", "papers=none", "only=histogram"),
    ]


def test_listed_hosts_measure_apart_and_the_first_keeps_its_runs():
    config, single = (load_config([], given) for given in (listed(), listed("cvm1", "vm1")))
    assert list(host_groups(config)) == HOSTS[3:]
    keys = [series.key for series in plan(config)]
    assert len(set(keys)) == 3 * len(plan(single))
    assert {series.key for series in plan(single)} < set(keys)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (listed(baseline="vm1"), "twin lists 3 hosts, and plain 1"),
        (listed(["cvm1", "cvm2", "cvm1"]), "a machine of its own"),
        (listed(["vm2", "vm3", "vm1"]), "one machine is in two replicates"),
        (listed(roles={"client": ["vm1", "vm2"]}), "the role client lists 2 hosts"),
        (listed(["cvm1", "cvm2", "cmv3"]), "no host 'cmv3'. Did you mean"),
        ([*listed(), "comparisons=auto"], "takes one host for each target"),
        ([*listed(), "precision=1%", "budget=1h"], "narrows only with more machines"),
    ],
)
def test_lists_that_make_no_replicates_are_refused(given, message):
    with pytest.raises(ConfigError, match=message):
        load_config([], given)


@pytest.mark.slow
def test_three_pairs_of_hosts_give_one_finding_about_the_target(study, sshd, monkeypatch, capsys):
    """Each host's workdir has its time in its name, and the second pair differs in speed."""
    times = dict(zip(HOSTS, [100, 200, 300, 120, 244, 354], strict=True))
    specs = {name: sshd(name).spec() for name in HOSTS}
    hosts = {
        name: {
            "ssh": name,
            "ssh_config": spec.ssh_config,
            "workdir": f"{spec.workdir}/t{times[name]}",
        }
        for name, spec in specs.items()
    }
    nap = {"run": "echo $PWD $(date +%N) | sed 's,.*/t\\([0-9]*\\)/.* ,\\1.00,'"}
    nap |= {"pattern": r"^([\d.]+)", "unit": "ms"}
    own = ["only=command", f"experiments={json.dumps({'command': {'commands': {'nap': nap}}})}"]
    monkeypatch.setattr(twins, "_time_loop", lambda site: 1.2 if site.name == "cvm2" else 1)

    def draw(*lists):
        campaign = Campaign(study, load_config([], [*listed(*lists, hosts=hosts), *own]))
        return campaign, campaign.overheads.iloc[0], str(findings(campaign)[0])

    def run(*lists):
        config = load_config([], [*listed(*lists, hosts=hosts), *own])
        return measure(study, plan(config))

    (refused,) = run(HOSTS[3:5], HOSTS[:2])
    assert "differ in speed" in refused.reason
    assert "cannot tell the TEE from the machine" in draw()[2]
    assert main(["doctor", "--config", *listed(hosts=hosts), *own]) == 0
    assert "replicate 3 of 3" in capsys.readouterr().out
    assert run() == []
    campaign, row, finding = draw()
    assert [row["low"], row["high"]] == pytest.approx(interval(1.2, 1.22, 1.18), rel=1e-3)
    assert "from 18 pairs of runs, in 3 replicates on separate machines" in finding
    (speed,) = (problem for problem in campaign.problems if problem.kind == "speed")
    assert "replicate 2" in speed.reason and "1 ns against 1.2 ns" in speed.reason
    assert sorted(set(teecost.load("default")["pair"])) == list(range(1, 19))

    export.write(study, campaign.config, file := study.root / "shared.tar.gz")
    archive.unpack(study, file, "copy")
    copy = Campaign(study, load_config([], ["campaign=copy"])).overheads.iloc[0]
    assert (copy["low"], copy["replicates"]) == (row["low"], 3)
    # Replicates that the config no longer lists do not count.
    assert draw("cvm1", "vm1")[1]["n"] == 6

    last = [
        r
        for r in stored_runs(study, "default").counted
        if r.manifest["target"].get("replicate") == 2
    ]
    later = [
        replace(
            r,
            manifest=r.manifest
            | {"pair": r.manifest["pair"] | {"id": f"9{r.manifest['pair']['id']}"}},
        )
        for r in last
    ]
    copy_runs(study, later, host={"kernel": "another"})
    campaign, row, finding = draw()
    assert row["replicates"] == 2 and "cannot tell the TEE from the machine" in finding
    assert [p.reason[:11] for p in campaign.problems if p.kind == "unlike-replicate"] == [
        "Replicate 3"
    ]
