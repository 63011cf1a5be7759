import json
import subprocess
from functools import cache

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.experiments import cases_on
from teecost.analysis.marking import completed
from teecost.config.model import SCALES
from teecost.errors import BadRun
from teecost.experiments.kernels.random_access import ROUND, RandomAccess, expected_checksum
from teecost.experiments.kernels.scan import PERIOD, Scan, expected_answer, scan_case
from teecost.experiments.machine import machine
from teecost.hosts import native
from teecost.hosts.job import Footprint
from teecost.papers import catalog, notebook_views
from teecost.published import shipped

SCAN, RANDOM = Scan(), RandomAccess()


@cache
def program():
    return native.build() / "bin/teecost-kernel"


def kernel(name, *words, **options):
    words += tuple(f"--{key}={value}" for key, value in options.items())
    return subprocess.run([program(), name, *words], capture_output=True, text=True)


def lines(name, **options):
    done = kernel(name, **{"repetitions": 1, "warmups": 0} | options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def needs_highway():
    if not kernel("--simd-targets").stdout:
        pytest.skip("the kernels were built without Highway")


@pytest.mark.parametrize("output", ["bits", "ids", "none"])
@settings(max_examples=12)
@given(st.integers(0, 20_000), st.integers(0, 100), st.integers(1, 3))
@example(PERIOD, 1, 1)
@example(9 * PERIOD + 777, 3, 2)  # large enough to stream
@example(1000, 0, 1)
@example(1000, 100, 1)
def test_the_scan_and_numpy_agree(needs_highway, output, size, selectivity, threads):
    (line,) = lines("scan", **scan_case(size, threads, output, selectivity), passes=2)
    found = {name: line[name] for name in ("matches", "checksum") if name in line}
    assert found == expected_answer(output, size, selectivity)
    assert line["streaming"] == ("on" if size > 8 * PERIOD else "off")


@pytest.mark.parametrize("access", ["read", "write", "chase"])
@settings(max_examples=15)
@given(st.integers(1, 3000), st.integers(1, 20_000))
def test_random_accesses_and_numpy_agree(access, cache_lines, accesses):
    size = 64 * cache_lines
    found = lines("random", access=access, bytes=size, accesses=accesses, repetitions=2)
    assert [line["checksum"] for line in found] == [expected_checksum(access, size, accesses)] * 2


@pytest.mark.parametrize("access", ["read", "write"])
def test_they_agree_where_the_generator_starts_over(access):
    (line,) = lines("random", access=access, bytes=1 << 16, accesses=ROUND + 5000)
    assert line["checksum"] == expected_checksum(access, 1 << 16, ROUND + 5000)


@pytest.mark.parametrize("scale", SCALES)
def test_no_chase_ends_where_it_began(scale):
    chases = [case for case in RANDOM.cases(scale) if case["access"] == "chase"]
    assert chases and all(RANDOM.answer(None, case)["checksum"] for case in chases)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scan --output rows", "bits, ids or none"),
        ("scan --selectivity 101", "from 0 to 100"),
        ("scan --passes 0", "from 1 to"),
        ("scan --bytes 17000000000000", "this machine has"),
        ("scan --allocate during", "Leave out --allocate"),
        ("random --bytes 100", "multiple of 64"),
        ("random --bytes 0", "from 64 to 34359738368"),
        ("random --access chase --threads 2", "one thread"),
        ("stream --min-ms 5", "Leave out --min-ms"),
        ("random --allocate during", "Leave out --allocate"),
    ],
)
def test_bad_options_are_explained(needs_highway, words, message):
    done = kernel(*words.split())
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("experiment", "case", "changes", "value", "unit"),
    [
        (SCAN, scan_case(4096, 1), {"passes": 1 << 20}, 2, "GiB/s"),
        (SCAN, scan_case(4096, 1) | {"data": "outside"}, {"passes": 1 << 18}, 0.5, "GiB/s"),
        (RANDOM, RANDOM.cases("smoke")[0], {"accesses": 10**8}, 20, "ns"),
    ],
)
def test_a_run_is_checked_and_converted(
    needs_highway, site, experiment, case, changes, value, unit
):
    stdout = subprocess.check_output(experiment.prepare(site, case).command, text=True)
    experiment.check(site.study, case, stdout)

    def changed(**fields):
        return "".join(json.dumps(json.loads(one) | fields) + "\n" for one in stdout.splitlines())

    (sample,) = experiment.parse(changed(seconds=2, **changes))
    assert (sample.values, sample.unit) == ([value] * 3, unit)
    for wrong in (changes, {"checksum": 1}):
        with pytest.raises(BadRun, match="wrong answer"):
            experiment.check(site.study, case, changed(**wrong))
    for broken in (stdout[:-5], changed(**dict.fromkeys(changes))):
        with pytest.raises(BadRun):
            experiment.parse(broken)


def test_a_placed_scan_names_its_cpus_and_its_node(needs_highway, site):
    if not machine(site).nodes:
        pytest.skip("this kernel shows no NUMA node")
    node, cpu = machine(site).nodes[0].number, machine(site).cpus[-1]
    job = SCAN.job(site, scan_case(4096, 1), Footprint(4096, memory_node=node), [cpu])
    assert job.footprint.memory_node == node
    assert {f"--cpus={cpu}", f"--memory-node={node}"} <= set(job.command)


def test_only_an_enclave_has_an_outside():
    assert {case["data"] for case in cases_on(SCAN, "quick", "ssbd")} == {"inside"}
    assert {case["data"] for case in cases_on(SCAN, "quick", "sgx")} == {"inside", "outside"}
    inside, outside = (
        SCAN.footprint(scan_case(1 << 30, 1) | {"data": d}) for d in ("inside", "outside")
    )
    assert inside.memory - outside.memory == outside.outside == 1 << 30


@pytest.mark.parametrize(
    ("item", "experiment"), [("fig05", RANDOM), ("fig13", SCAN), ("fig14", SCAN), ("fig15", SCAN)]
)
def test_the_paper_scale_has_just_the_published_points(item, experiment):
    sides = {"baseline": ("plain", "Plain CPU", 2.0), "target": ("sgx", "SGX", 4.0)}
    runs = pd.DataFrame(
        case | {"scale": "paper", "side": side, "kind": kind, "target": name, "value": value}
        for case in experiment.cases("paper")
        for side, (kind, name, value) in sides.items()
    )
    place = notebook_views.find(catalog.item(f"sgx/{item}"), "measured")
    view = completed(place(runs)).query("panel != 'chase'")
    if item == "fig05":  # Twice the time is half the speed.
        speeds = view.groupby("side")["value"].mean()
        assert speeds["target"] / speeds["baseline"] == 0.5
    view = view[~view["ratio"] | (view["side"] == "target")].replace({"series": {"SGX": "SGX DiE"}})
    published = shipped.statistics("sgx").query("item == @item").eval("panel = key")
    found, expected = (
        sorted(zip(rows["panel"], rows["series"], map(shipped.x_text, rows["x"]), strict=True))
        for rows in (view, published)
    )
    assert found == expected
