import math
import re
from collections import Counter
from contextlib import closing
from shlex import join, quote

import numpy as np
import pytest
from teecost.papers.sev_databases.split import HOW, PANEL, added_loss, with_split

from support import TESTS, cockroach
from support.constructed import constructed
from teecost import hosts
from teecost.claims import measured
from teecost.claims.ledger import claims
from teecost.config.model import HostSpec
from teecost.engines import ENGINES
from teecost.engines.postgres import ycsb as postgres
from teecost.engines.postgres import ycsb_scripts as scripts
from teecost.errors import BadRun
from teecost.experiments.base import Sample
from teecost.experiments.databases.ycsb import DRIVERS, HEADING, Ycsb
from teecost.hosts.site import Site
from teecost.papers import catalog
from teecost.report.drawing.output import facts_of
from teecost.study import Study

pytestmark = pytest.mark.slow

CASE = Ycsb().cases("smoke")[0]
FIGURE = "sev-databases/fig05"
MIXED = f"{HEADING}postgres\n" + (TESTS / "fixtures/pgbench/18-mixed.txt").read_text()


def fnv(number):
    value = 0xCBF29CE484222325
    for byte in number.to_bytes(8, "little"):
        value = (value ^ byte) * 1099511628211 % 2**64
    return min(value, 2**64 - value)


def rank(u, items=10**10, zeta=26.46902820178302):
    two = 1 + 0.5**0.99
    eta = (1 - (2 / items) ** 0.01) / (1 - two / zeta)
    return int(u * zeta >= 1) if u * zeta < two else math.floor(items * (eta * u - eta + 1) ** 100)


def key(of_rank, records=CASE["records"]):
    return fnv(fnv(of_rank) % records)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs `script(client)` against a fresh server that has the table."""
    study, driver = Study(tmp_path_factory.mktemp("it's a $(study)")), DRIVERS["postgres"]
    with closing(Site(hosts.connect(HostSpec("local"), study), study)) as site:

        def run(script, **settings):
            state = driver.state(CASE)
            cluster = ENGINES["postgres"].cluster(lambda _: site, "private", state, settings)
            job = cluster.job(script(cluster.client), {})
            job.reset()
            return site.execute(job, None, 120)

        yield run


def psql(client, sql):
    return client.sql(client.file(sql)) + "\n"


@pytest.mark.parametrize(("workload", "reads"), [("A", 0.5), ("C", 1)])
def test_the_server_sees_ycsbs_keys_and_mix(run, workload, reads):
    """The warm-up has the options of the counted part, and a size that no host's speed changes."""
    case = CASE | {"workload": workload, "warm_up": 12_000}
    done = run(
        lambda client: f"echo {HEADING}postgres\n{DRIVERS['postgres'].script(client, case)}",
        log_statement="all",
        fsync="off",
    )
    assert done.error is None
    stdout = done.files["stdout"].decode()
    Ycsb().check(None, case, stdout)
    # A named statement is a prepared one.
    pattern = r"execute P\w+: (select|update) (.*)\n.*arameters: (.*)'(\d+)'\n"
    sent = re.findall(pattern, done.files["server.log"].decode())
    found = {(one.metric, one.labels["operation"]): one.values[0] for one in Ycsb().parse(stdout)}
    counted = sum(count for (metric, _), count in found.items() if metric == "operations")
    assert len(sent) - 12_000 == pytest.approx(counted, rel=0.01)
    assert found["errors", "all"] == found["retries", "all"] == 0

    (first, most), (second, next_most) = Counter(int(one[3]) for one in sent).most_common(2)
    assert (first, second) == (key(0), key(1))
    assert most / len(sent) == pytest.approx(0.038, abs=0.006)
    assert next_most / len(sent) == pytest.approx(0.019, abs=0.005)
    updates = [one for one in sent if one[0] == "update"]
    assert 1 - len(updates) / len(sent) == pytest.approx(reads, abs=0.015 if reads < 1 else 0)
    assert {len(re.findall(r"field\d", one[1])) for one in sent if one[0] == "select"} == {10}
    if reads < 1:
        fields = Counter(re.findall(r"field\d", " ".join(one[1] for one in updates)))
        assert fields == pytest.approx({f"field{n}": len(updates) / 10 for n in range(10)}, rel=0.2)
        assert {len("".join(re.findall("'(.*?)'", one[2]))) for one in updates} == {100}


def test_the_table_and_each_draw_are_ycsbs(run):
    # Beyond 0.6, the last bit of a power can decide a rank.
    draws = [0.0, 0.0377, 0.0378, 0.0567, 0.0569, *np.random.default_rng(1).uniform(0, 0.6, 200)]
    draws += [0.75, 0.9, 0.99]
    pgbench = "create table drawn (rank bigint, key bigint);\n" + "".join(
        f"\\set u {u}\n{scripts.KEY}insert into drawn values (:rank, :key);\n" for u in draws
    )
    sizes = "+".join(f"octet_length(field{n})" for n in range(10))

    def script(client):
        options = ["-n", "-t1", "-Drecords=10000000", f"-f{client.file(pgbench)}"]
        shown = psql(client, f"table drawn; select ycsb_key, {sizes} as bytes from usertable;")
        return f"{join([client.program('pgbench'), *options])} >/dev/null\n{shown}"

    drawn, table = run(script).files["stdout"].decode().split("ycsb_key,bytes\n")
    assert drawn.split()[1:] == [f"{rank(u)},{key(rank(u), 10**7)}" for u in draws]
    assert table.split() == [f"user{fnv(n)},1000" for n in range(CASE["records"])]
    assert table.startswith("user6284781860667377211,")  # the first key that YCSB loads


@pytest.mark.parametrize("operation", ["read", "update"])
def test_a_missing_row_fails_the_run(run, operation):
    def script(client):
        options = [one for one in postgres.options(CASE) if not one.startswith("--file")]
        file = quote(client.file(scripts.operations()[operation]))
        gone = psql(client, f"delete from usertable where ycsb_key = 'user{key(0)}';")
        return f"{gone}{join([client.program('pgbench'), *options])} -t 1000 -f {file}"

    assert "expected one row, got 0" in run(script, fsync="off").error


@pytest.mark.parametrize(
    ("stdout", "changes", "cause"),
    [
        (MIXED, {"workload": "C"}, "wrong mix: read is 47.8 %"),
        (MIXED.replace("processed: 408", "processed: 208"), {}, "wrong mix: read is 64.3 %"),
        (MIXED.replace("2: update", "2: scan"), {}, "wrong mix: scan"),
        (MIXED, {"seconds": 2}, "lasted 1.0 of 2 s"),
        ("", {}, "no result"),
    ],
)
def test_a_wrong_mix_or_a_short_run_is_refused(stdout, changes, cause):
    Ycsb().check(None, CASE, MIXED)
    with pytest.raises(BadRun, match=cause):
        Ycsb().check(None, CASE | changes, stdout)


@pytest.mark.parametrize(
    ("pairs", "noise", "ratios"),
    [
        ((6, 6), (0.02, 0.02), (0.97, 0.93)),
        ((6, 6), (0.01, 0.15), (0.97, 0.93)),
        ((6, 30), (0.15, 0.02), (0.8, 0.4)),
        ((12, 6), (0.1, 0.1), (1, 1)),
    ],
)
@pytest.mark.parametrize("skewed", [False, True])
def test_the_networks_interval_covers_95_percent(pairs, noise, ratios, skewed):
    rng, truth, trials = np.random.default_rng(1), 100 * (ratios[0] - ratios[1]), 2000
    draw = rng.standard_exponential if skewed else rng.standard_normal
    clusters = [
        ratio * np.exp(spread * (draw((trials, n)) - draw((trials, n))))
        for n, spread, ratio in zip(pairs, noise, ratios, strict=True)
    ]
    found = np.array([added_loss(*one) for one in zip(*clusters, strict=True)])
    assert 0.935 <= np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) <= 0.975


def losing(**percent):
    def samples(experiment, case, kind):
        if case["cluster"] in percent:
            kept = 1 if kind == "plain" else 1 - percent[case["cluster"]] / 100
            yield Sample("throughput", "ops/s", [1000 * kept], {"operation": "all"})
            yield Sample("latency", "ms", [1 / kept], {"operation": "read"})

    return samples


def test_sev_has_both_parts_and_its_claims_are_judged(study):
    results = constructed(losing(local=3, distributed=7), ["ycsb"], ("sev",), noise=1e-4)
    parts = with_split(results, results.points(FIGURE)).query(f"panel == {PANEL!r}").set_index("x")
    expected = {"memory encryption": 3, "network": 4}
    expected = {f"YCSB-{w} {part}": value for w in "AC" for part, value in expected.items()}
    assert parts["value"].to_dict() == pytest.approx(expected, abs=0.05)
    assert ((parts["low"] < parts["value"]) & (parts["value"] < parts["high"])).all()
    found = list(measured.comparisons(catalog.paper("sev-databases"), results))
    own = [claim for claim in claims("sev-databases") if claim.item == "fig05"]
    assert measured.judge(own[-1], found).verdict == "agrees"
    assert all(measured.judge(claim, found).verdict != "not measured" for claim in own)


def test_a_mechanism_encrypts_nothing_and_one_host_has_no_network_part(study):
    results = constructed(losing(local=3), ["ycsb"], ("bounce",))
    points = with_split(results, results.points(FIGURE))
    parts = points.query(f"panel == {PANEL!r}").set_index("x")
    assert parts.loc["YCSB-A within one host", "value"] == pytest.approx(3)
    assert parts.loc["YCSB-A network", "form"] == "missing"
    assert np.isnan(parts.loc["YCSB-A network", "value"])
    assert not parts.index.str.contains("encryption").any()
    assert HOW in facts_of(catalog.item(FIGURE), points).missing


def test_a_run_in_which_many_operations_failed_is_no_result():
    def check(errors):
        totals = cockroach.totals(1, {"read": 500, "update": 500}, errors)
        Ycsb().check(None, CASE, f"{HEADING}cockroach\n{totals}")

    check(errors=52)
    with pytest.raises(BadRun, match="53 of 1,053 transactions failed"):
        check(errors=53)
