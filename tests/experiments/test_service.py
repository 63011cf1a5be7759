"""Real servers under real clients, from the examples' configs; and servers that misbehave."""

import json
import re
import shutil
import sys
import tarfile
from dataclasses import replace

import pytest

from support.campaigns import TWINS, alive, eventually, stored_runs
from support.databases import against_plain, alone, measured, planned, reasons, refusal, results
from teecost.cli import main
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.experiments.registry import EXPERIMENTS
from teecost.measure import rising
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store.pairs import whole_pairs
from teecost.study import PROJECT

pytestmark = pytest.mark.slow
# By example: its programs, and where its client prints the rate and the p99.
EXAMPLES = {
    "nginx": (("nginx", "wrk"), r"Requests/sec: +(\S+)"),
    "mariadb": (("mariadbd", "sysbench"), r"transactions: +\d+ +\((\S+) per sec"),
    "redis": (("redis-server",), r'"[SG]ET","([^"]+)"'),
}
# Answers each connection with the status that it is given, and dies after so many answers.
SERVER = """import os, socket, sys
status, most = sys.argv[1], int(sys.argv[2])
print("pid", os.getpid(), flush=True)
server = socket.create_server((os.environ["HOST"], int(os.environ["PORT"])))
for _ in range(most):
    with server.accept()[0] as client:
        client.recv(999)
        lines = [f"HTTP/1.1 {status} x", "Content-Length: 0", "Connection: close", "", ""]
        client.send("\\r\\n".join(lines).encode())
sys.exit("out of memory")
"""
WRK = "wrk -t1 -c1 -d1s http://$HOST:$PORT/"


def require(*programs):
    for program in programs:
        if not (shutil.which(program) or shutil.which(program, path="/usr/sbin")):
            pytest.skip(f"{program} is not installed; .ci/packages names its package")


def run_example(study, name, settings=()):
    require(*EXAMPLES[name][0])
    file = PROJECT / f"examples/{name}/config.yaml"
    assert len(file.read_text().splitlines()) < 20
    series = [replace(one, pairs=1) for one in plan(load_config([file], list(settings)))]
    assert measure(study, series) == []
    table = results(study)
    for folder, rows in table.groupby("run"):
        printed = re.findall(EXAMPLES[name][1], (study.root / folder / "stdout").read_text())
        assert (
            list(rows.query("metric == 'throughput'")["value"]) == list(map(float, printed)) != []
        )
    assert set(table["side"]) == {"baseline", "target"}
    assert name == "mariadb" or {"p50", "p99"} <= set(table["metric"])
    return stored_runs(study).counted


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_behind_proxies_and_gives_its_clients_own_numbers(study, name):
    for run in run_example(study, name):
        assert ("teecost-proxy" in run.manifest["services"]["server"]) == (
            run.manifest["side"] == "target"
        )
        assert re.search(r"\d\.\d", run.manifest["tools"]["version"])


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_over_ssh_with_its_client_on_another_host(study, network, name):
    server, client = network.add("server"), network.add("client")
    hosts = {}
    for spec in (server.spec(), client.spec()):
        keys = ("ssh", "ssh_config", "workdir", "address")
        hosts[spec.name] = {key: getattr(spec, key) for key in keys} | {"path": list(spec.path)}
    side = {"host": "server", "roles": {"client": "client"}}
    targets = {kind: side | {"kind": kind} for kind in ("plain", "proxied")}
    runs = run_example(
        study, name, [f"hosts={json.dumps(hosts)}", f"targets={json.dumps(targets)}"]
    )
    assert all(server.data_address in run.manifest["command"] for run in runs)
    eventually(lambda: not server.leftovers() + client.leftovers())


def of_our_own(study, **service):
    (study.root / "server.py").write_text(SERVER)
    service = {"client": WRK, "format": "wrk"} | service
    service = {key: value for key, value in service.items() if value}
    return {"files": "server.py", "services": {"web": service}}


@pytest.mark.parametrize(
    ("service", "said"),
    [
        (
            {"server": "echo pid $$; echo no licence; exec sleep 99", "startup": "1s"},
            "within 1 s: .*no licence",
        ),
        ({"server": "echo pid $$; echo bad option >&2; exit 3"}, "ended early: .*3.*bad option"),
        ({"server": "sleep 99 & echo pid $!"}, "Keep the server in the foreground"),
        (
            {"server": "PYTHON 200 20", "client": WRK.replace("d1s", "d99s")},
            "ended early.*out of memory",
        ),
        ({"server": "PYTHON 500 9999999"}, "Non-2xx"),
        (
            {"server": "PYTHON 500 9999999", "format": None}
            | {"metrics": {"rate": {"pattern": r"Requests/sec: +(\S+)", "unit": "requests/s"}}},
            "Non-2xx",
        ),
        ({"server": "PYTHON 200 9999999", "fail_if": "^Running"}, "reported an error: Running 1s"),
        (
            {"server": "PYTHON 200 9", "client": "echo no route to $PORT; false"},
            "client failed.*no route",
        ),
    ],
)
def test_a_bad_run_fails_within_seconds_with_its_last_words_and_leaves_nothing(
    study, service, said
):
    require("wrk")
    server = service["server"].replace("PYTHON", f"{sys.executable} server.py")
    series = alone(planned(TWINS, service=of_our_own(study, **service | {"server": server})))
    (reason,) = reasons(study, series)
    assert re.search(said, reason) and not stored_runs(study).counted
    for run in stored_runs(study).failed:
        assert run.manifest["usage"]["wall_seconds"] < 30
        assert not alive(re.search(rb"pid (\d+)", run.read("server.log"))[1])


@pytest.mark.parametrize(
    ("service", "said"),
    [
        ({"client": "wrk http://localhost:80/"}, "does not use $PORT"),
        ({"format": None}, "how to read its client"),
        ({"clients": "auto"}, "does not use $CLIENTS"),
        ({"fail_if": "("}, "no regular expression"),
        ({"server": "a $HOME", "program": "a", "memory": "1GiB"}, "no shell runs its server"),
        ({"setup": "echo disk full; false"}, "`setup` of 'web' failed (exit status 1): disk full"),
    ],
)
def test_a_service_that_cannot_be_meant_is_refused(study, service, said):
    assert said in refusal(study, TWINS, service=of_our_own(study, **{"server": "true"} | service))


def printing(study, line, **more):
    """A service whose client prints a rate and a p99 that follow from $CLIENTS."""
    metrics = {"throughput": {"pattern": r"rate (\S+)", "unit": "requests/s"}}
    metrics["p99"] = {"pattern": r"p99 (\S+)", "unit": "ms"}
    server = f"{sys.executable} server.py 200 9"
    client = f": $PORT zebra; {line}"
    return of_our_own(study, server=server, client=client, format=None, metrics=metrics, **more)


@pytest.mark.parametrize(("settings", "last"), [([], 8), (["latency_limit=15ms"], 2)])
def test_the_load_rises_until_it_saturates_or_passes_the_limit(study, settings, last):
    line = "echo rate $((CLIENTS < 4 ? CLIENTS : 4))00 p99 ${CLIENTS}0"
    series = planned([*TWINS, *settings], service=printing(study, line, clients="auto"))
    for _ in ("measured", "resumed"):
        assert measure(study, series) == []
        stored = stored_runs(study).counted
        loads = sorted(run.manifest["parameters"]["clients"] for run in stored)
        assert loads == sorted(2 * [n for n in (1, 2, 4, 8) if n <= last])
    assert rising.keep_due(series, whole_pairs(stored))[-1].case["clients"] == last


def test_check_gives_its_status_and_an_export_has_the_numbers_alone(study, capsys):
    own = json.dumps({"service": printing(study, "echo rate 100.25 p99 3")})
    settings = [*TWINS, f"experiments={own}"]
    (study.root / "config").mkdir(exist_ok=True)
    config = load_config([], settings)
    assert measure(study, plan(config)) == []
    resolved.write(study, config)
    assert main(["check", "default", "--max-overhead", "10%", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["result"], found["workloads"][0]["n"]) == ("within", 6) and found["newest_run"]
    assert main(["check", "default", "--max-overhead", "0%"]) == 3
    assert re.search(r"The newest run is \d+ (s|min) old", capsys.readouterr().out)
    assert main(["check", "default", "--max-overhead", "10"]) == 2
    assert main(["check", "other", "--max-overhead", "10%"]) == 2

    assert main(["export", str(study.root / "a.tar.gz"), "--config", *settings]) == 0
    with tarfile.open(study.root / "a.tar.gz") as tar:
        files = {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}
    assert not [name for name, data in files.items() if b"zebra" in data]
    stdout = next(data.decode() for name, data in files.items() if name.endswith("stdout"))
    assert [sample.values for sample in EXPERIMENTS["service"].parse(stdout)] == [[100.25], [3]]


def test_a_declared_server_runs_in_gramine(study, either_gramine):
    file = PROJECT / "examples/redis/config.yaml"
    config = load_config([file], against_plain("gramine", path=[either_gramine]))
    (run,) = measured(study, [replace(one, pairs=1) for one in plan(config)])
    assert run.manifest["evidence"]["library_os"] == "direct"
