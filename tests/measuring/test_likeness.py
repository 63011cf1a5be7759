"""An import compares only like with like, and stays within its limits."""

import gzip
import hashlib
import json
import re
import resource
import shutil
import subprocess
import sys
import tarfile
import zlib

import pyperf
import pytest
from hypothesis import given
from hypothesis import strategies as st

import teecost
from support import TESTS
from teecost.cli import main
from teecost.store import archive, imports
from teecost.store.importing import formats, likeness
from teecost.study import PROJECT

INPUTS = PROJECT.parent / "shared/inputs"
needs_shared = pytest.mark.skipif(not INPUTS.is_dir(), reason="../shared/inputs is absent")
MEMORY = (TESTS / "fixtures/sysbench/1.0-memory.txt").read_text()


def sides(folder, form):
    files = [sorted(map(str, (folder / side).iterdir())) for side in ("plain", "sev")]
    return ["import", "--format", form, "--baseline", *files[0], "--target", *files[1]]


@needs_shared
@pytest.mark.parametrize(
    ("folder", "named"),
    [
        ("import-unlike-sysbench", ["block size (1024KiB against 1KiB)", "(read against write)"]),
        ("import-unlike-versions-a", ["version (1.0.20 against 1.0.11)"]),
    ],
)
def test_unlike_sides_are_refused_or_marked(study, folder, named, capsys):
    command = sides(INPUTS / folder, "sysbench")
    assert main(command) == 1 and not study.raw.exists()
    said = capsys.readouterr().err
    assert all(one in said for one in [*named, "--allow-unlike"])
    assert main([*command, "--allow-unlike"]) == 0
    assert "\nUNLIKE: the sides differ in" in capsys.readouterr().out
    assert teecost.load("default")["override"].str.contains(named[0], regex=False).all()


@needs_shared
def test_six_benchmarks_are_six_cases(study, capsys):
    assert main(sides(INPUTS / "import-unlike-cases-a", "npb")) == 0
    assert "%" not in capsys.readouterr().out
    counts = teecost.load("default").query("metric == 'throughput'")["case"].value_counts()
    assert counts.to_dict() == {
        f"benchmark={name}": 2 for name in ("BT", "CG", "EP", "FT", "IS", "MG")
    }


@needs_shared
def test_hyperfine_gives_a_run_for_each_time(study):
    files = [str(INPUTS / "hyperfine-a" / f"{side}.json") for side in ("plain", "sev")]
    assert main(["import", "--baseline", files[0], "--target", files[1]]) == 0
    assert teecost.load("default")["side"].value_counts().to_dict() == {"baseline": 6, "target": 6}


@pytest.mark.parametrize(
    ("plain", "sev", "cases"),
    [
        ([1, 1], [1, 1], {""}),
        ([1, 2], [2, 1], {"threads=1", "threads=2"}),
        ([1, 2], [1, 1], {"threads=1", "threads=2"}),
        ([1, 2], [1, 3], None),
    ],
)
def test_threads_tell_cases_apart(study, tmp_path, plain, sev, cases):
    for side, counts in (("plain", plain), ("sev", sev)):
        (tmp_path / side).mkdir()
        for number, count in enumerate(counts):
            text = re.sub(r"threads: \d+", f"threads: {count}", MEMORY)
            (tmp_path / side / str(number)).write_text(f"{text}{side} {number}\n")
    assert main(sides(tmp_path, "sysbench")) == (0 if cases else 1)
    assert not cases or set(teecost.load("default")["case"]) == cases


def fixture(name):
    return (TESTS / "fixtures" / name).read_text()


def imported(folder, plain, sev, *options):
    """Import a file for each text, and give the exit status."""
    words = ["import", *options]
    for index, (side, texts) in enumerate({"baseline": plain, "target": sev}.items()):
        words.append(f"--{side}")
        for number, text in enumerate(texts):
            # Blank lines keep equal texts from being taken for copies.
            (path := folder / f"{side}-{number}").write_text(text + "\n" * (2 * number + index))
            words.append(str(path))
    return main(words)


def ratios(metric):
    """Give the target's mean over the baseline's, and the runs of a side, for each case."""
    table = teecost.load("default").query(f"metric == '{metric}'")
    means = table.pivot_table(index="case", columns="side", values="value")
    runs = table["case"].value_counts() // 2
    return {
        case: (round(row.target / row.baseline, 2), runs[case]) for case, row in means.iterrows()
    }


def udp(size, datagrams):
    """Give iperf3's text for 10 s of UDP, whose amounts have three digits."""
    amount, prefix = size * datagrams, 0
    while amount >= 1024:
        amount, prefix = amount / 1024, prefix + 1
    digits = 2 if amount < 9.995 else 1 if amount < 99.95 else 0
    line = (
        f"[  5]   0.00-10.00  sec  {amount:.{digits}f} {' KMG'[prefix].strip()}Bytes  "
        f"{size * datagrams * 8e-4:.1f} Kbits/sec  0.010 ms  0/{datagrams} (0%)"
    )
    return f"[ ID] Interval  Lost/Total Datagrams\n{line}  sender\n{line}  receiver\niperf Done.\n"


def oltp(done, reads, writes, errors=0):
    """Give sysbench's report. An attempt that failed has made its reads."""
    read = reads * (done + errors)
    return f"""Running the test with following options:
Number of threads: 2

SQL statistics:
    queries performed:
        read:     {read}
        write:    {writes * done}
        total:    {read + writes * done}
    transactions:    {done} ({done / 10:.2f} per sec.)
    ignored errors:  {errors} (0.00 per sec.)
    total time:      10.0000s
    total number of events: {done}
    execution time (avg/stddev):   9.9900/0.00
"""


def hyperfine(factor, *benchmarks):
    results = [
        {"command": "make", "times": [factor * (seconds + n / 1000) for n in range(6)], **more}
        for seconds, more in benchmarks
    ]
    return json.dumps({"results": results})


def kv(reads, writes):
    """Give the report of cockroach workload."""
    rows = [("total", reads, "read"), ("total", writes, "write"), ("result", reads + writes, "")]
    return "".join(
        f"_elapsed___errors_____ops(total)___ops/sec(cum)__{kind}\n"
        f"  10.0s  0  {count}  {count / 10:.1f}  1.0  1.0  2.0  3.0  4.0  {name}\n"
        for kind, count, name in rows
    )


def test_datagram_sizes_are_cases(study, tmp_path, capsys):
    sizes = (64, 512, 1400)
    plain, sev = ([udp(size, count) for size in sizes] for count in (500_000, 400_000))
    assert imported(tmp_path, plain, sev, "--format", "iperf3") == 0
    assert ratios("throughput") == {f"datagram size={size}": (0.8, 1) for size in sizes}
    said = capsys.readouterr().out
    assert "no ratio" in said and "The runs differ in datagram size" in said


@given(st.integers(16, 30_000), st.lists(st.integers(1000, 10**7), min_size=2, max_size=6))
def test_rounding_neither_splits_one_datagram_size_nor_joins_two(size, counts):
    texts = [udp(each, count) for each in (size, size + size // 16) for count in counts]
    options, sources = formats.Options("iperf3"), []
    for data in map(str.encode, texts):
        numbers = formats.read(data, "target", options)
        sources.append(
            imports.Source("", "target", data, numbers, *formats.identify(data, options))
        )
    cases = [source.numbers[0].case for source in likeness.align(sources, False).sources]
    assert len(set(cases[: len(counts)])) == len(set(cases[len(counts) :])) == 1
    assert cases[0] != cases[-1]


@pytest.mark.parametrize(
    ("more", "cases"),
    [
        ([{"parameters": {"jobs": n}} for n in "18"], ["jobs=1", "jobs=8"]),
        ([{"parameters": {"value": n}} for n in "18"], ["parameter value=1", "parameter value=8"]),
        ([{}, {}], ["position=1", "position=2"]),
    ],
)
def test_hyperfines_benchmarks_of_one_command_are_cases(study, tmp_path, more, cases):
    plain, sev = ([hyperfine(factor, (8, more[0]), (1, more[1]))] for factor in (1, 1.2))
    assert imported(tmp_path, plain, sev) == 0
    assert ratios("time") == dict.fromkeys(cases, (1.2, 6))


def test_redis_benchmarks_tests_in_one_file_are_cases(study, tmp_path):
    block = "====== GET ======\n  {} parallel clients\n\n{}.00 requests per second\n"
    plain, sev = ([block.format(1, rate) + block.format(50, 9 * rate)] for rate in (1000, 900))
    assert imported(tmp_path, plain, sev, "--format", "redis-benchmark") == 0
    assert ratios("throughput") == {f"command=GET clients={n}": (0.9, 1) for n in (1, 50)}


PGBENCH, REDIS = fixture("pgbench/18-read.txt"), fixture("redis-benchmark/8.8-text.txt")
TPCC = fixture("go-tpc/no-waits.txt")
STREAM = "Array size = 9000 (elements)\nEach kernel will be executed 10 times.\nFunction\n" + (
    "".join(f"{name}: 900.0 0.1\n" for name in ("Copy", "Scale", "Add", "Triad"))
    + "Solution Validates\n"
)
# Each has a tool, its output, a part of that and what replaces it, and the fact that then differs.
CHANGES = [
    ("pgbench", PGBENCH, "server 12.3", "server 16.1", "server version (12.3 against 16.1)"),
    ("pgbench", PGBENCH, ", server 12.3", "", "server version (12.3 against 18.6)"),
    ("pgbench", PGBENCH, "pgbench (18.6, server 12.3)", "", "version (18.6 against not stated)"),
    ("pgbench", PGBENCH, "tries: 1", "tries: 5", "maximum number of tries (1 against 5)"),
    ("pgbench", PGBENCH, "query mode", "partitions: 8\nquery mode", "partitions (not stated"),
    ("sysbench", MEMORY, "  scope", "  some new option: 3\n  scope", "some new option (not"),
    ("sysbench", oltp(900, 1, 0), "", oltp(60, 16, 0), "queries a transaction (1 against 16)"),
    ("redis-benchmark", REDIS, '"appendonly": no', '"appendonly": yes', "(no against yes)"),
    ("fio", fixture("fio/3.41-mix.txt"), '"disk_util"', '"fdatasync"', "fdatasync (not stated"),
    ("fio", fixture("fio/3.41-text-groups.txt"), "(W) 64.0KiB-64.0KiB", "(W) 8B-8B", "block size"),
    ("iperf3", fixture("iperf3/3.12-tcp.json"), '"bbr"', '"cubic"', "(bbr against cubic)"),
    ("iperf3", udp(64, 9000), "", udp(128, 9000), "datagram size (64 against 128)"),
    ("netperf", fixture("netperf/rr-classic.txt"), ": demo", ": nodelay", "nodelay (not stated"),
    ("netperf", fixture("netperf/stream-all-csv.txt"), ",bbr,", ",reno,", "(bbr against reno)"),
    ("npb", fixture("microbenchmarks/npb.txt"), " Version", " FFLAGS = -O0\n Version", "fflags"),
    ("stream", STREAM, "executed 10", "executed 2", "(10 against 2)"),
    ("7z", fixture("sevenzip/26.02.txt"), "GCC 12.2.0", "Clang 17", "build and processor"),
    ("go-tpc", TPCC, "48301.8%", "4830.2%", "warehouses (1 against 10)"),
    ("go-tpc", TPCC, "Count: 125,", "Count: 2500,", "percent Payment (41 against 93)"),
    ("cockroach", kv(9500, 500), "", kv(5000, 5000), "percent read (95 against 50)"),
    (
        "hyperfine",
        hyperfine(1, (1, {"parameters": {"n": "1"}})),
        '"n": "1"',
        '"n": "2"',
        "n (1 against 2)",
    ),
    ("memtier", fixture("memtier/2.3.json"), '"pipeline": 1', '"pipeline": 8', "pipeline (1 ag"),
    ("memtier", fixture("memtier/2.3-table.txt"), "3589.54", "35427.23", "percent Sets (9 ag"),
    ("wrk", fixture("wrk/4.1-latency.txt"), "1.74MB", "17.40MB", "response size"),
    ("benchbase", fixture("benchbase/constructed.summary.json"), "16.4", "13.2", "DBMS Version"),
]


@pytest.mark.parametrize(
    ("tool", "text", "old", "new", "named"), CHANGES, ids=[f"{c[0]}-{c[4]}" for c in CHANGES]
)
def test_any_fact_of_a_setup_keeps_runs_apart(study, tmp_path, tool, text, old, new, named, capsys):
    changed = text.replace(old, new) if old else new
    assert imported(tmp_path, [text], [changed], "--format", tool) == 1
    assert named in capsys.readouterr().err
    # Where both sides have both runs, each is a case of its own.
    assert imported(tmp_path, [text, changed], [changed, text], "--format", tool) == 0
    table = teecost.load("default").query("side == 'target'")
    assert table.groupby(["case", "metric"]).size().max() == (6 if tool == "hyperfine" else 1)


@pytest.mark.parametrize(
    ("plain", "sev"),
    [
        (oltp(9000, 14, 6), oltp(7013, 14, 6, errors=400)),
        (kv(9530, 470), kv(6620, 380)),
        *(
            (fixture(name), fixture(name).replace(old, new))
            for name, old, new in [
                ("iperf3/3.12-tcp.json", "127.0.0.1", "192.0.2.7"),
                ("iperf3/3.12-text-tcp.txt", "25301", "5201"),
                ("netperf/rr-all-keys.txt", "127.0.0.1", "192.0.2.7"),
                ("netperf/rr-all-keys.txt", "215", "198"),
                ("memtier/2.3.json", "127.0.0.1", "192.0.2.7"),
                ("wrk/4.1-latency.txt", "127.0.0.1", "192.0.2.7"),
                ("fio/3.41-mix.txt", '"direct"', '"directory" : "/mnt", "direct"'),
                ("pgbench/18-retried.txt", "128", "131"),
                ("sevenzip/26.02.txt", "24102 MB", "23011 MB"),
                ("benchbase/constructed.summary.json", "60000", "59000"),
            ]
        ),
    ],
    ids=range(12),
)
def test_results_and_addresses_are_no_part_of_a_setup(study, tmp_path, plain, sev, capsys):
    assert plain != sev and imported(tmp_path, [plain, sev], [sev, plain]) == 0
    assert "differ in" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("template", "rate"),
    [
        ('{{"Benchmark Type": "tpcc", "Throughput (requests/second)": {0}}}', 700),
        ("ALL STATS\n==\nType Ops/sec Avg. Latency\n--\nGets {0} 0.9\nTotals {0} 0.9\n", 40_000),
    ],
    ids=["benchbase", "memtier"],
)
def test_a_tool_is_recognised(study, tmp_path, template, rate):
    plain, sev = ([template.format(share * (rate + n)) for n in range(6)] for share in (1, 0.85))
    assert imported(tmp_path, plain, sev) == 0
    assert ratios("throughput") == {"": (0.85, 6)}


def test_runs_are_pooled_over_an_ignored_fact_and_marked(study, tmp_path, capsys):
    texts = [PGBENCH.replace("type: read", f"type: /tmp/{n}/read") for n in range(4)]
    assert imported(tmp_path, texts[:2], texts[2:], "--ignore", "scrpt") == 1
    assert "Did you mean 'script'" in capsys.readouterr().err
    assert imported(tmp_path, texts[:2], texts[2:], "--ignore", "script") == 0
    assert "UNLIKE: the runs differ in script" in capsys.readouterr().out
    assert ratios("throughput") == {"": (1, 2)}


def test_each_benchmark_of_pyperf_has_its_own_setup(study, tmp_path, capsys):
    def suite(hostname, **statements):
        benchmarks = [
            {"metadata": {"name": name, "timeit_setup": code}, "runs": [{"values": [1.0]}]}
            for name, code in statements.items()
        ]
        metadata = {"hostname": hostname}
        return [json.dumps({"version": "1.0", "benchmarks": benchmarks, "metadata": metadata})]

    assert imported(tmp_path, suite("vm", a="n=1", b="n=2"), suite("sev", a="n=1", b="n=3")) == 1
    assert "timeit_setup (n=2 against n=3)" in capsys.readouterr().err
    assert imported(tmp_path, suite("vm", a="n=1", b="n=2"), suite("sev", a="n=1")) == 0
    assert set(teecost.load("default")["case"]) == {"a", "b"}


def test_gzipped_pyperf(study, tmp_path):
    for side, value in (("a", 1.0), ("b", 2.0)):
        run = pyperf.Run([value], metadata={"name": "q"}, collect_metadata=False)
        pyperf.Benchmark([run]).dump(str(tmp_path / f"{side}.json.gz"))
    assert (
        main(["import", "--baseline", f"{tmp_path}/a.json.gz", "--target", f"{tmp_path}/b.json.gz"])
        == 0
    )
    assert list(teecost.load("default")["value"]) == [1, 2]


def test_a_coarse_clock_gives_a_wide_interval_and_a_caution(study, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("baseline,target\n" + "0.02,0.03\n" * 6)
    assert main(["import", str(tmp_path / "a.csv"), "--unit", "s"]) == 0
    said = capsys.readouterr().out
    assert "inconclusive" in said and "tied values on the baseline and the target" in said


def test_format_2_stays_readable(study):
    shutil.copytree(TESTS / "fixtures/imports-2", study.raw)
    (stored,) = imports.scan(study)[0]
    table = teecost.load(experiment="imported:numbers")
    assert stored.manifest["format"] == 2 and list(table["value"][:2]) == [10.5, 21]


def limited(*words, timeout=300):
    """Run teecost in 2 GB of address space."""

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2_000_000 << 10,) * 2)

    command = [
        sys.executable,
        "-c",
        "import sys, teecost.cli; sys.exit(teecost.cli.main())",
        *words,
    ]
    return subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limit, timeout=timeout
    )


@pytest.mark.slow
def test_a_million_rows_fit_in_2_gb_and_are_stored_compactly(study, tmp_path):
    rows = (f"{10 + n % 997 / 1000:.3f},{20 + n % 991 / 500:.3f}\n" for n in range(1_000_000))
    (tmp_path / "a.csv").write_text("baseline,target\n" + "".join(rows))
    done = limited("import", tmp_path / "a.csv", "--unit", "ms")
    assert done.returncode == 0 and "1000000  +99.9 %" in done.stdout, done.stdout + done.stderr
    stored = sum(file.stat().st_size for file in study.raw.rglob("*"))
    assert stored < 2 * (tmp_path / "a.csv").stat().st_size


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: "baseline,target\n" + "1,2\n" * 2_100_000, "over 2,000,000 rows"),
        (
            lambda: "case,baseline,target\n" + "".join(f"{n},1,2\n" for n in range(6000)),
            "may have 5,000",
        ),
    ],
)
def test_an_import_beyond_its_limits_is_refused(study, tmp_path, text, cause, capsys):
    (tmp_path / "a.csv").write_text(text())
    assert main(["import", str(tmp_path / "a.csv"), "--unit", "ms"]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_an_archive_of_17_gib_is_refused_before_anything_is_written(study, tmp_path):
    size, names = 128 << 20, [f"runs/a/b/c{number}/stdout" for number in range(136)]
    sums = dict.fromkeys(names, hashlib.sha256(bytes(size)).hexdigest())
    index = json.dumps({"format": 1, "campaign": "big", "checksums": sums}).encode()

    def piece(data):
        """Deflate blocks that depend on nothing before them, and so can be repeated."""
        deflater = zlib.compressobj(wbits=-15)
        return deflater.compress(data) + deflater.flush(zlib.Z_FULL_FLUSH)

    def header(name, length):
        member = tarfile.TarInfo(name)
        member.size = length
        return member.tobuf()

    zeros = piece(bytes(size))
    parts = [
        gzip.compress(b"")[:10],
        piece(header(archive.INDEX, len(index)) + index + bytes(-len(index) % 512)),
    ]
    (tmp_path / "a.tar.gz").write_bytes(
        b"".join([*parts, *(piece(header(one, size)) + zeros for one in names)])
    )
    (study.raw / ".unpacking-killed").mkdir(parents=True)
    done = limited("import", tmp_path / "a.tar.gz")
    assert done.returncode == 1 and "too large" in done.stderr
    assert list(study.raw.iterdir()) == []
