"""Tools' output in the forms that people save, and what it says of the work."""

import gzip
import json
import subprocess
import sys

import pytest

from support import TESTS
from teecost.cli import main
from teecost.study import PROJECT

INPUTS, FIXTURES = PROJECT.parent / "shared/inputs", TESTS / "fixtures"
needs_shared = pytest.mark.skipif(not INPUTS.is_dir(), reason="../shared/inputs is absent")


def parsed(tool, path, capsys):
    assert main(["parse", tool, str(path)]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def named(rows, metric):
    keys = ("group", "direction", "command", "kernel")
    return {
        " ".join(row[key] for key in keys if key in row): row["value"]
        for row in rows
        if row["metric"] == metric
    }


@needs_shared
@pytest.mark.parametrize(
    ("tool", "file", "metric", "expected"),
    [
        (
            "redis-benchmark",
            "redis-default-a.txt",
            "throughput",
            {"SET": 80000, "LRANGE_600 (first 600 elements)": 8000},
        ),
        ("iperf3", "iperf3-bidir-a.json", "throughput", {"forward": 9e9, "reverse": 2e9}),
        ("fio", "fio-steadystate-a.json", "iops", {"read": 52000}),
        ("fio", "fio-client-a.json", "iops", {"read": 41000}),
        ("go-tpc", "go-tpc-older-a.txt", "throughput", {"": 2315}),
        ("sysbench", "sysbench-oltp-a.txt", "throughput", {"": 912.5}),
        ("pgbench", "pgbench-9-a.txt", "throughput", {"": 800.104}),
    ],
)
def test_each_reported_input(tool, file, metric, expected, capsys):
    assert named(parsed(tool, INPUTS / file, capsys), metric) == expected


@needs_shared
def test_stream_in_a_fresh_process():
    code = "from teecost.cli import main; main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "parse", "stream", INPUTS / "stream-a.txt"]
    )
    rates = named(json.loads(printed), "bandwidth")
    assert rates == {"Copy": 20000, "Scale": 16000, "Add": 19200, "Triad": 19354.8}


@pytest.mark.parametrize(
    ("file", "metric", "expected"),
    [
        ("fio/3.41-text.txt", "iops", {"read": 10300 + 9534, "write": 10300 + 9681}),
        ("fio/3.41-text-groups.txt", "throughput", {"0 a read": 348 << 20, "1 b write": 364 << 20}),
        ("fio/3.41-client.json", "iops", {"read": 21557.894737}),
        ("fio/3.41-client.txt", "iops", {"read": 8258 * 124 / 126 + 8126}),
        ("iperf3/3.12-text-tcp.txt", "throughput", {"": 199e6}),
        ("iperf3/3.12-text-reverse.txt", "throughput", {"": 401e6}),
        ("iperf3/3.12-text-udp.txt", "loss", {"": 1.2}),
        ("iperf3/3.12-text-bidir.txt", "throughput", {"forward": 400e6, "reverse": 400e6}),
    ],
)
def test_real_output(file, metric, expected, capsys):
    rows = parsed(file.partition("/")[0], FIXTURES / file, capsys)
    assert named(rows, metric) == pytest.approx(expected)


def test_the_default_text_of_redis_benchmark_gzipped(tmp_path, capsys):
    text = (FIXTURES / "redis-benchmark/8.8-text.txt").read_bytes()
    (tmp_path / "out.gz").write_bytes(gzip.compress(text))
    rows = parsed("redis-benchmark", tmp_path / "out.gz", capsys)
    assert len(rows) == 3 and named(rows, "throughput")["SET"] == 64102.56
    assert rows[0]["work"].items() >= {"clients": "50", "payload": "3", "keep alive": "1"}.items()


@pytest.mark.parametrize(
    ("file", "version", "work"),
    [
        ("fio/3.41-text.txt", "3.41", {"rw": "randrw", "iodepth": "2", "jobs": "2"}),
        ("fio/3.41-client.json", "3.41", {"rw": "randread", "size": "4m", "jobs": "2"}),
        ("iperf3/3.12-text-reverse.txt", None, {"direction": "Reverse", "connections": "2"}),
        ("iperf3/3.12-bidir.json", "3.12", {"direction": "bidir", "protocol": "TCP"}),
        ("sysbench/1.0-memory.txt", "1.0.20", {"test": "memory"}),
        ("pgbench/12-counted.txt", None, {"query mode": "prepared"}),
        (
            "netperf/rr-classic.txt",
            None,
            {"test": "TCP REQUEST/RESPONSE", "request and response": "1 1"},
        ),
    ],
)
def test_a_result_names_its_work_and_version(file, version, work, capsys):
    row = parsed(file.partition("/")[0], FIXTURES / file, capsys)[0]
    assert row["version"] == version and work.items() <= row["work"].items()


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("sysbench", (FIXTURES / "sysbench/1.0-threads.txt").read_text()),
        ("fio", "3;fio-3.41;a;0;0;8192;356173;347;23;0;0\n"),
        ("iperf3", '{"event":"start","data":{}}\n{"event":"end","data":{}}\n'),
        ("iperf3", "Client connecting to 192.0.2.2, TCP port 5001\n"),
        ("7z", "7-Zip 23.01\nMethod           Speed Usage    R/U Rating\nTot:  99  900  890\n"),
        ("go-tpc", 'Finished\n[{"Prefix":"[Summary] ","Operation":"Q1","Avg(s)":"2.50s"}]\n'),
        ("cockroach", '{"time":"2024-01-01T00:00:01Z","errs":0,"avgt":90.0,"type":"read"}\n'),
        ("hyperfine", "Benchmark 1: true\n  Time (mean ± σ):  1.0 ms ± 0.1 ms\n"),  # noqa: RUF001
    ],
)
def test_what_is_not_read_is_not_called_a_failed_run(tool, text, tmp_path, capsys):
    (tmp_path / "saved").write_text(text)
    assert main(["parse", tool, str(tmp_path / "saved")]) == 1
    said = capsys.readouterr().err.replace(str(tmp_path), "")
    assert "that teecost reads" in said and "fail" not in said and "into a CSV" in said


def test_the_output_of_another_tool_is_named(capsys):
    assert main(["parse", "sysbench", str(FIXTURES / "pgbench/18-read.txt")]) == 1
    assert "looks like the output of pgbench" in capsys.readouterr().err


def test_an_interrupted_iperf3_is_refused(capsys):
    assert main(["parse", "iperf3", str(FIXTURES / "iperf3/3.12-text-interrupted.txt")]) == 1
    assert "the client has terminated" in capsys.readouterr().err
