"""Each mechanism on the real kernel, the default's choice of them, and causes that are planted."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import teecost
from support.campaigns import TWINS, cautions, editable, twin_case
from support.databases import against_plain, measured, planned
from support.experiments import Sleep, timed
from support.mitigation import FORCED
from teecost.analysis.campaign import Campaign
from teecost.analysis.usage import COUNTERS, of_server
from teecost.config.load import load_config
from teecost.errors import ConfigError, describe
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.job import Job
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.report import measurements
from teecost.store.runs import scan
from teecost.targets import TARGETS
from teecost.targets.plain import Plain

pytestmark = pytest.mark.slow

SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")
HUGE_PAGES = SETTING.exists() and "[never]" not in SETTING.read_text()
needs_huge_pages = pytest.mark.skipif(not HUGE_PAGES, reason="this kernel gives no huge pages")
LARGE = {"grid": {"access": "read", "bytes": "64MiB"}}


@needs_huge_pages
def test_small_pages_counts_where_only_the_baseline_held_huge_pages(study):
    measured(study, planned(against_plain("small-pages"), random=LARGE))
    held = {run.manifest["side"]: of_server(run)["huge_page_bytes"] for run in scan(study)[0]}
    assert held["baseline"] >= 2 << 20 and held["target"] == 0


@needs_huge_pages
def test_a_target_that_holds_them_fails_and_a_baseline_without_them_is_left_out(study, monkeypatch):
    (series,) = planned(against_plain("small-pages"), random=LARGE)
    (notice,) = measure(study, [replace(series, experiment=Sleep(), case={"seconds": 0})])
    assert notice.reason.startswith("the baseline held no huge pages") and not notice.failed
    monkeypatch.setattr(TARGETS["small-pages"], "launch_options", ())
    (notice,) = measure(study, [series])
    assert re.search(r"the target held \d+ MiB of huge pages", notice.reason) and notice.failed
    assert teecost.load(origin="measured").empty


@pytest.mark.parametrize("name", ["redis", "tpch", "bandwidth"])
def test_a_proxied_server_is_reached_through_two_more_hops(study, name):
    (run,) = measured(study, planned(against_plain("proxied"), **{name: {}})[:1])
    assert run.manifest["services"]["server"].count("teecost-proxy") == 2
    usages = {one.manifest["side"]: of_server(one) for one in scan(study)[0]}
    if name != "bandwidth":  # which sends for a set time
        assert usages["target"]["network_bytes"] > 2 * usages["baseline"]["network_bytes"]


def test_what_has_no_server_has_no_case_behind_proxies(study):
    assert planned(against_plain("proxied"), join={}, fio={}, histogram={}) == []
    (series,) = planned(against_plain("proxied"), tpch={"engines": ["duckdb"]})
    assert "no server to put behind proxies" in series.refusal


def test_an_ordinary_host_is_no_bounce_guest_and_such_a_guest_needs_a_kernel(study):
    assert "no bounce buffer in use" in TARGETS["bounce"].objection({"bounce_buffers": "0"})
    assert "too" in TARGETS["bounce"].baseline_objection({"bounce_buffers": "12"})
    with pytest.raises(ConfigError, match="Give `kernel:`"):
        load_config([], ["guests={host: local, image: x, kinds: [bounce]}"])


def test_every_run_records_the_servers_counters_and_a_short_case_is_looped(study, site):
    (redis,) = measured(study, planned(against_plain("plain"), redis={})[:1])
    hardware = {"cycles", "instructions", "cache_misses"}
    fields = {field for one in COUNTERS for field in one.fields} - hardware
    server, client = of_server(redis), redis.manifest["usage"]
    assert fields - {"io_stall_seconds", "io_calls"} <= server.keys() & client.keys()
    assert server["minor_faults"] != client["minor_faults"] and server["network_bytes"] > 1e6
    assert site.has_counters or not hardware & server.keys()
    tiny = {"grid": {"access": "read", "bytes": 4096, "accesses": 1000}}
    (run,) = measured(study, planned(against_plain("plain"), random=tiny))
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert all(one["loops"] > 1 and one["seconds"] < 0.005 for one in lines)


def test_the_microbenchmarks_on_several_threads_give_the_right_answers(study):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it takes two CPUs")
    small = {"grid": {"bytes": "1MiB", "accesses": 100_001, "bins": 32, "rows": 100_001}}
    series = planned([*against_plain("plain"), "scale=quick"], patterns=small)
    assert len(measured(study, series)) == 4


def test_other_load_on_the_host_gets_a_caution(study):
    series = twin_case(experiment=Sleep(), case={"seconds": 1}, pairs=1)
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
    try:
        assert measure(study, series) == []
    finally:
        for process in others:
            process.kill()
            process.wait()
    runs = editable(scan(study)[0])
    assert any("Other work kept" in text for text in cautions(runs))
    for run in runs:
        run.manifest["usage"]["cpu_seconds"] = run.manifest["usage"]["host_busy_seconds"]
        run.manifest["usage"]["user_seconds"] = run.manifest["usage"]["host_busy_seconds"]
    assert not any("Other work kept" in text for text in cautions(runs))


class Writing(Sleep):
    """Writes a file through to its disk. A target may choose that disk, and add work before."""

    def __init__(self, folder):
        self.folder = folder

    def prepare(self, site, case):
        write = (
            f'dd if=/dev/zero of="${{DISK:-{self.folder}}}/teecost-$$" bs=16k count=400 oflag=dsync'
        )
        script = timed(0).replace("sleep 0", f"$EXTRA; {write}")
        return Job(
            ["sh", "-c", f'{script}; rm "${{DISK:-{self.folder}}}/teecost-$$"; echo "$line done"']
        )


class Planted(Plain):
    def __init__(self, kind, setting, options=()):
        self.kind, self.setting, self.launch_options = kind, setting, options

    def wrap(self, command, programs, evidence):
        return super().wrap(["env", self.setting, *command], programs, evidence)


@pytest.mark.parametrize("cause", ["system calls", "page faults", "the disk"])
def test_the_report_names_a_planted_cause_and_not_the_others(study, monkeypatch, tmp_path, cause):
    if cause == "the disk" and subprocess.getoutput(f"stat -f -c %T {tmp_path}") == "tmpfs":
        pytest.skip("the tests' folder is on no disk")
    copy = "EXTRA=dd if=/dev/zero of=/dev/null"
    planted = {
        "system calls": Planted("planted", f"{copy} bs=1 count=400000"),
        "page faults": Planted("planted", f"{copy} bs=256M count=1", ("--small-pages",)),
        "the disk": Planted("planted", f"DISK={tmp_path}"),
    }
    monkeypatch.setitem(TARGETS, "planted", planted[cause])
    monkeypatch.setitem(EXPERIMENTS, "sleep", Writing("/dev/shm"))
    config = load_config([], [*against_plain("planted"), "only=sleep", "pairs=10"])
    assert measure(study, plan(config)) == []
    sections = measurements.sections(Campaign(study, config))
    assert [section.causes for section in sections] == [[cause]]


def paired(config):
    return {(one.experiment.name, one.comparison.target.name) for one in plan(config)}


def test_the_default_pairs_a_mechanism_only_with_what_it_can_affect():
    config = load_config()
    found = paired(config)
    assert {("random", "small-pages"), ("ycsb", "proxied"), ("histogram", "ssbd")} <= found
    assert not found & {("join", "proxied"), ("ycsb", "small-pages"), ("fio", "ssbd")}
    controls = [one.experiment.name for one in plan(config) if one.comparison.control]
    assert 0 < len(controls) == len(set(controls))
    without = replace(config, unavailable={"ssbd-vs-plain": "no", "gramine-vs-plain": "no"})
    assert {target for _, target in paired(without)} == {
        "small-pages",
        "proxied",
        "control",
        "plain",
    }
    assert {name for name, _ in paired(without)} == set(config.experiments) - {"boot"}


def test_what_is_asked_for_is_measured_and_named_comparisons_are_all_there_is():
    asked = replace(load_config([], ["only=fio"]), unavailable={"ssbd-vs-plain": "no"})
    assert paired(asked) == {("fio", "ssbd")}, "its baseline is then measured alone"
    named = load_config([], ["comparisons=[{target: ssbd, baseline: plain}]"])
    assert paired(named) == {(name, "ssbd") for name in named.experiments if name != "boot"}


def test_a_reason_that_holds_for_every_experiment_is_said_once(study):
    config = load_config([], TWINS)
    said, of_boot = describe(Campaign(study, config).problems)["Did not run"]
    assert all(name in said for name in config.experiments if name != "boot")
    assert of_boot.startswith("boot: ") and "--configfile config/sev-guests.yaml" in of_boot


@needs_huge_pages
@pytest.mark.thorough
def test_without_the_mitigation_an_ordinary_user_finds_two_mechanisms(new_checkout):
    checkout, user = new_checkout(), ()
    if os.geteuid() == 0:
        for folder in (one for one in checkout.root.parents if not one.stat().st_mode & 1):
            folder.chmod(folder.stat().st_mode | 1)
        subprocess.run(["chown", "-R", "nobody", checkout.root], check=True)
        user = ("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups")
        if subprocess.run([*user, sys.executable, "-c", ""], capture_output=True).returncode:
            user = ()  # this environment is in a folder that only root can enter
    # Two of the default's cases, with the default's targets and comparisons.
    cases = {
        "random": {"grid": {"access": "chase", "bytes": "256MiB"}},
        "ycsb": {"grid": {"workload": "C", "records": 1000, "warm_up": 100}},
    }
    # A machine that runs other tests meanwhile is noisy, and may need more pairs.
    for pairs in (6, 16, 40):
        settings = ["papers=none", "only=random,ycsb", f"experiments={json.dumps(cases)}"]
        done = checkout.snakemake(
            *("all", "--config", *settings, f"pairs={pairs}"),
            prefix=(*user, *FORCED),
            HOME=str(checkout.root),
            XDG_CACHE_HOME="",
        )
        assert done.returncode == 0, done.stdout
        table = pd.read_csv(checkout.root / "figures/causes.csv").query("resolved == True")
        found = set(zip(table["experiment"], table["mechanism"], strict=True))
        if found >= {("random", "small-pages"), ("ycsb", "proxied")}:
            break
    else:
        pytest.fail(f"only these are resolved: {found}")
    last = done.stdout.rpartition("\n\n")[2].splitlines()
    assert last[0].startswith("Behind two proxies") and "the network" in last[0] and len(last) <= 12
    assert sum("small-pages, proxied" in line and "not ssbd" in line for line in last) == 1
    assert "Behind two proxies" in (checkout.root / "figures/summary.html").read_text()
    assert not (checkout.root / "figures/report.html").exists()
