"""The experiment `tpcc`. The files in fixtures/go-tpc are the output of real runs."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from support import TESTS
from support.campaigns import TWINS
from support.constructed import constructed
from support.databases import require_mariadb
from support.experiments import on_one_host
from teecost import load
from teecost.claims import measured
from teecost.claims.ledger import claims
from teecost.config.load import load_config
from teecost.errors import BadRun, ConfigError, TeecostError, Unavailable
from teecost.experiments.base import Sample, with_settings
from teecost.experiments.databases.tpcc import DRIVERS, Tpcc, consistency, rules
from teecost.experiments.registry import EXPERIMENTS
from teecost.experiments.tools import go_tpc
from teecost.hosts import go
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.papers import catalog
from teecost.store.runs import scan
from teecost.study import Study

pytestmark = pytest.mark.slow

FIXTURES = TESTS / "fixtures/go-tpc"
BUSY, PACED = ((FIXTURES / f"{name}.txt").read_text() for name in ("no-waits", "waits"))
CUSTOMER = "where c_d_id = 1 and c_id = 1"
# Each with all the conditions that it violates. A short run leaves order 2900 open. The last
# decides the run.
CORRUPTIONS = {
    "update warehouse set w_ytd = w_ytd + 0.01": {1, 8},
    "update district set d_ytd = d_ytd + 0.01 where d_id = 1": {1, 9},
    "update district set d_next_o_id = d_next_o_id + 1 where d_id = 1": {2},
    "delete from new_order where no_d_id = 1 and no_o_id = 2900": {3, 5, 11},
    "delete from order_line where ol_d_id = 1 and ol_o_id = 2900": {4, 6},
    "delete from orders where o_d_id = 1 and o_id = 2900": {4, 5, 6, 11},
    "update order_line set ol_delivery_d = null where ol_d_id = 1 and ol_o_id = 1": {7},
    "delete from history where h_c_d_id = 1 and h_c_id = 1": {8, 9, 10},
    f"update customer set c_ytd_payment = null {CUSTOMER}": {12},
    f"update customer set c_balance = c_balance + 0.01 {CUSTOMER}": {10, 12},
}


def values(samples):
    return {(one.metric, *one.labels.values()): one.values[0] for one in samples}


def check(stdout):
    Tpcc().check(None, json.loads(stdout.splitlines()[0].removeprefix("== tpcc ")), stdout)


def planned(tmp_path, settings, scale="smoke"):
    (tmp_path / "c.yaml").write_text(f"scale: {scale}\nexperiments:\n  tpcc: {settings}\n")
    return plan(load_config([str(tmp_path / "c.yaml")], TWINS))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A study whose one warehouse is loaded once."""
    try:
        go.build()
    except Unavailable as error:
        pytest.skip(str(error))
    return Study(tmp_path_factory.mktemp("it's $(tpcc)"))


def alone(tmp_path, campaign, settings):
    """One run, without a twin."""
    (series,) = planned(tmp_path, settings)
    return [replace(series, campaign=campaign, pairs=1, alone="a test")]


def run_alone(study, tmp_path, campaign, settings):
    assert measure(study, alone(tmp_path, campaign, settings)) == []
    table = load(campaign, root=study.root)
    return table[table["transaction"].isna()].set_index("metric")["value"]


@pytest.fixture(params=["postgres", "mariadb"])
def engine(request):
    if request.param == "mariadb":
        require_mariadb()
    return request.param


def test_a_real_run_without_waits_has_no_efficiency(shared, tmp_path, engine):
    found = run_alone(shared, tmp_path, engine, f"{{engines: [{engine}]}}")
    assert found["throughput"] > 10 * rules.CEILING
    assert {"errors", "load generator"} <= {*found.index}
    assert not {"efficiency", "passes"} & {*found.index}
    manifest = scan(shared, engine)[0][-1].manifest
    assert re.fullmatch(r"v1\.0\.12 [0-9a-f]{64}", manifest["tools"]["go-tpc"])
    secrets = {path.read_text().strip() for path in shared.derived.rglob("secret")}
    assert secrets
    assert not any(secret in json.dumps(manifest) for secret in secrets)


def test_a_real_run_with_waits_keeps_them(shared, tmp_path):
    found = run_alone(shared, tmp_path, "paced", "{waits: true, seconds: 20}")
    # Each of ten terminals has time to key in one New-Order at most.
    assert found["throughput"] in {3 * count for count in range(1, 11)}
    assert found["efficiency"] == pytest.approx(100 * found["throughput"] / 12.86)


def test_each_condition_catches_its_corruption_and_fails_the_run(
    shared, tmp_path, monkeypatch, engine
):
    assert set().union(*CORRUPTIONS.values()) == consistency.CONDITIONS.keys()
    conditions = DRIVERS[engine].conditions()
    script = "".join(f"begin; {change};\n{conditions}rollback;\n" for change in CORRUPTIONS)
    monkeypatch.setattr(DRIVERS[engine], "conditions", lambda: script)
    monkeypatch.setattr("teecost.measure.campaign.FAILURES", 1)
    campaign = f"corrupt-{engine}"
    (notice,) = measure(shared, alone(tmp_path, campaign, f"{{engines: [{engine}]}}"))
    assert notice.failed
    assert re.search(r"condition 10 \(a customer's balance .*\) fails in 1 row;", notice.reason)
    run = next(run for run in scan(shared, campaign)[0] if "inconsistent" in run.manifest["error"])
    found = [{*consistency.violations(text)} for text in run.stdout.split("rule,violations")[1:]]
    # MariaDB's form of condition 7 also counts the lines of an order that is gone.
    orphans = {
        change: broken | {7} for change, broken in CORRUPTIONS.items() if "m orders" in change
    }
    expected = CORRUPTIONS | (orphans if engine == "mariadb" else {})
    assert dict(zip(CORRUPTIONS, found, strict=True)) == expected


def test_the_summary_and_the_interval_give_their_own_rates():
    busy, paced = values(Tpcc().parse(BUSY)), values(Tpcc().parse(PACED))
    assert (busy["throughput",], busy["transactions",], busy["errors",]) == (6212.4, 304, 0)
    assert (busy["p90", "New-Order"], busy["p90", "Stock-Level"]) == (26.2, 17.8)
    # Four in 20 s, where go-tpc's own rate counts from the first.
    assert (paced["throughput",], paced["p90", "Payment"]) == (12, 12.6)
    assert paced["efficiency",] == pytest.approx(93.3, abs=0.05)
    assert paced["passes",] == 0  # it had no Delivery
    check(BUSY)
    check(PACED)


@pytest.mark.parametrize(
    ("text", "parse", "last"),
    [
        (BUSY, Tpcc().parse, "12,0\n"),
        (PACED, Tpcc().parse, "12,0\n"),
        (BUSY, go_tpc.parse, "48301.8%\n"),
        (PACED, lambda text: go_tpc.parse_interval(text, 20), "NEW_ORDER - 17.7s\n"),
    ],
    ids=["busy", "paced", "summary", "interval"],
)
def test_every_truncation_is_refused(text, parse, last):
    whole = text.index(last) + len(last)
    assert parse(text[:whole]) == parse(text)
    for length in range(whole):
        with pytest.raises(BadRun):
            parse(text[:length])


def with_errors(count):
    row = re.search(r"\[Summary\] PAYMENT .*\n", BUSY)[0]
    return BUSY.replace(row, row + row.replace("PAYMENT", "PAYMENT_ERR").replace("125", count))


def test_errors_are_counted_apart():
    found = values(Tpcc().parse(with_errors("3")))
    assert (found["errors",], found["transactions",]) == (3, 304)
    check(with_errors("3"))


@pytest.mark.parametrize(
    ("stdout", "cause"),
    [
        (with_errors("30"), "30 of 334 transactions failed"),
        (BUSY.replace("NEW_ORDER", "NEW_ORDER_ERR"), "no New-Order"),
        (BUSY.replace("Finished", "execute run failed, err EOF\nFinished"), "err EOF"),
        (BUSY.replace("Finished", "Got signal [hangup] to exit.\nFinished"), "Got signal"),
        (BUSY.replace('"seconds": 1.5', '"seconds": 2'), "did not run for 2 s"),
        (BUSY.replace("Takes(s): 1.4", "Takes(s): 0.1"), "only 0.1 of 1.5 s"),
        (PACED.replace("Count: 4,", "Count: 20,"), "efficiency of 466.6 % is impossible"),
        (PACED.replace("ORDER_STATUS", "NEW_ORDER"), "more than one interval"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_run_fails_with_its_cause(stdout, cause):
    with pytest.raises(BadRun, match=cause):
        check(stdout)


@pytest.mark.parametrize("warehouses", [1, 30, 2700])
@pytest.mark.parametrize("seconds", [20, 23, 60, 600])
def test_terminals_that_keep_their_times_are_possible_and_faster_ones_are_not(warehouses, seconds):
    rng, terminals = np.random.default_rng(1), 10 * warehouses
    keying, thinking = np.array([18, 3, 2, 2, 2]), np.array([12, 12, 10, 5, 5])
    kinds = rng.choice(5, (terminals, 10 + seconds // 12), p=[0.45, 0.43, 0.04, 0.04, 0.04])
    thought = thinking[kinds] * np.minimum(rng.exponential(size=kinds.shape), 10)
    done = np.cumsum(keying[kinds] + thought, axis=1) - thought
    per_minute = 60 * ((kinds == 0) & (done <= seconds)).sum() / seconds
    rules.require_possible(per_minute, warehouses, seconds)
    if (warehouses, seconds) == (2700, 600):
        assert rules.efficiency(per_minute, warehouses) == pytest.approx(100, abs=1)
        with pytest.raises(BadRun, match="impossible"):
            rules.require_possible(1.03 * per_minute, warehouses, seconds)


def test_passing_needs_the_efficiency_and_every_limit():
    limits = dict.fromkeys(go_tpc.TRANSACTIONS.values(), 5000) | {"Stock-Level": 20000}
    assert rules.passes(85, limits)
    assert not rules.passes(84.9, limits)
    assert not any(rules.passes(99, limits | {name: most + 1}) for name, most in limits.items())


def sweep(most, scale="paper"):
    """Each side keeps up until its `most` warehouses, and then loses a fifth."""

    def samples(_, case, kind):
        size = case["warehouses"]
        rate = 12 * size if size <= most[kind] else 0.8 * 12 * most[kind]
        yield Sample("throughput", "New-Orders/min", [rate])
        yield Sample("p90", "ms", [9], {"transaction": "New-Order"})
        yield Sample("efficiency", "%", [rules.efficiency(rate, size)], fact=True)
        yield Sample("passes", "count", [size <= most[kind]], fact=True)

    return constructed(samples, ["tpcc"], ("sev",), scale)


def figure(results):
    points = results.points("sev-databases/fig04").query("origin == 'measured'")
    return points.set_index(["panel", "x", "series"])["value"].round(6).to_dict()


def judged(results):
    found = list(measured.comparisons(catalog.paper("sev-databases"), results))
    own = (one for one in claims("sev-databases") if one.item == "fig04")
    return {one.id: detail for one in own if (detail := measured.judge(one, found).detail)}


def test_the_figure_has_each_sides_largest_passing_size_and_peak(study, monkeypatch):
    settings = {"warehouses": ["1000", "2000", "2400", "2700"], "clusters": ["distributed"]}
    settings["waits"] = "true"
    monkeypatch.setitem(EXPERIMENTS, "tpcc", with_settings(Tpcc(), settings))
    results = sweep({"plain": 2400, "sev": 2000})
    points = figure(results)
    assert points["Size", "Largest that passes", "plain"] == 2400
    assert points["Size", "Largest that passes", "sev"] == 2000
    assert points["Throughput", "Peak", "plain"] == 12 * 2400
    assert points["Overhead", "Peak", "sev"] == pytest.approx(100 / 6)
    assert {"tpcc-peak-overhead", "tpcc-2700-overhead", "tpcc-worst"} <= judged(results).keys()


def test_a_sweep_that_found_no_limit_and_runs_without_waits_judge_nothing(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(EXPERIMENTS, "tpcc", with_settings(Tpcc(), {"waits": "true"}))
        roomy = sweep({"plain": 400, "sev": 400})
    assert figure(roomy)["Size", "Largest tried, which passes", "sev"] == 400
    assert not any("Peak" in x for _, x, _ in figure(roomy))
    unpaced = sweep({"plain": 1, "sev": 1}, "quick")
    assert all(x.endswith("no waits") for _, x, _ in figure(unpaced))
    assert not {"Efficiency", "Size"} & {panel for panel, _, _ in figure(unpaced)}
    assert judged(roomy) == judged(unpaced) == {}


def test_the_config_sets_the_sweep(tmp_path):
    cases = [
        one.case
        for one in planned(tmp_path, "{warehouses: [20, 3], seconds: 90, waits: true}", "paper")
    ]
    assert [tuple(case.values()) for case in cases] == [
        ("postgres", "local", size, 10 * size, True, 90) for size in (3, 20)
    ]
    with pytest.raises(ConfigError, match="a whole number from 1"):
        planned(tmp_path, "{warehouses: [0]}")
    with pytest.raises(TeecostError, match="20 `seconds` or more"):
        planned(tmp_path, "{waits: true, seconds: 5}")


@pytest.mark.parametrize(
    ("changes", "cause"), [({"warehouses": 10**8}, "GB free in"), ({"terminals": 10**8}, "memory")]
)
def test_a_size_beyond_the_host_is_refused_before_loading(site, changes, cause):
    with pytest.raises(Unavailable, match=f"{cause}.*fewer `warehouses`"):
        Tpcc().prepare_roles(on_one_host(site), Tpcc().cases("smoke")[0] | changes)


def test_the_build_names_what_it_lacks_and_refuses_another_module(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(go, "BUILDS", tmp_path)
    monkeypatch.setenv("GOPROXY", "off")
    pinned = go.pin()
    monkeypatch.setattr(go, "pin", lambda: pinned | {"sum": "h1:other"})
    with pytest.raises(TeecostError, match=f"has the checksum {re.escape(pinned['sum'])}"):
        go.build()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(Unavailable, match="once with a network"):
        go.build()
    monkeypatch.setattr(go.shutil, "which", lambda *_, **__: None)
    with pytest.raises(Unavailable, match=r"Install Go 1\.21"):
        go.build()
    assert not list(tmp_path.glob("go-tpc-*"))
