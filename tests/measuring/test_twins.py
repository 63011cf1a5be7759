"""Sides that differ are refused, and two machines are not taken for a TEE."""

import json
import re
from dataclasses import replace

import pytest

from support.campaigns import TWINS
from support.databases import planned, reasons, refusal, results
from teecost.analysis.campaign import Campaign
from teecost.analysis.findings import findings
from teecost.cli import main
from teecost.config.load import load_config
from teecost.experiments.base import Sample
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import record
from teecost.measure.plan import plan
from teecost.report import decision
from teecost.store.runs import scan

pytestmark = pytest.mark.slow

NAP = {"commands": {"nap": {"run": "date +%N", "pattern": r"^0*(\d+)", "unit": "ns"}}}


def two_hosts(one, other, **comparison):
    return [
        f"hosts={json.dumps({'elm': one, 'oak': other})}",
        "targets={plain: {host: elm, kind: plain}, twin: {host: oak, kind: plain}}",
        f"comparisons={json.dumps([{'target': 'twin', 'baseline': 'plain'} | comparison])}",
        "papers=none",
    ]


def over_ssh(sshd):
    specs = (sshd(name).spec() for name in ("elm", "oak"))
    return [{"ssh": s.ssh, "ssh_config": s.ssh_config, "workdir": s.workdir} for s in specs]


def doctor(capsys, given, **experiments):
    status = main(["doctor", "--config", *given, f"experiments={json.dumps(experiments)}"])
    return status, capsys.readouterr().out


def test_less_memory_and_no_huge_pages_are_refused_unless_they_are_allowed(
    study, monkeypatch, capsys
):
    collect, share = record.collect, {"elm": 1, "oak": 0.25}

    def differing(host):
        memory = str(round((16 << 20) * share[host.spec.name]))
        pages = "madvise" if share[host.spec.name] > 0.9 else "never"
        return collect(host) | {"memory_kib": memory, "huge_pages": pages}

    monkeypatch.setattr(record, "collect", differing)
    status, said = doctor(capsys, two_hosts({}, {}), command=NAP)
    for text in (said, refusal(study, two_hosts({}, {}), command=NAP)):
        assert "memory (16 GiB against 4 GiB), huge_pages (madvise against never)" in text
    assert status == 1
    partly = refusal(study, two_hosts({}, {}, allow_unlike=["memory"]), command=NAP)
    assert "`allow_unlike: [huge_pages]`" in partly

    allowed = two_hosts({}, {}, allow_unlike=["memory", "huge_pages"])
    assert doctor(capsys, allowed, command=NAP)[0] == 0
    assert reasons(study, planned(allowed, command=NAP)) == []
    assert set(results(study)["unlike"]) == {"memory huge_pages"}
    # What bounce buffers and firmware take is no difference.
    share["oak"] = 0.93
    assert doctor(capsys, two_hosts({}, {}), command=NAP)[0] == 0


@pytest.mark.parametrize("command", ["nice cruncher -q", "sh job.sh"])
def test_another_version_of_a_called_program_is_refused(study, tmp_path, capsys, command):
    for version in "12":
        (tmp_path / version).mkdir()
        (tmp_path / version / "cruncher").write_text(f"#!/bin/sh\necho {version}.0\n")
        (tmp_path / version / "cruncher").chmod(0o755)
    (study.root / "job.sh").write_text("cruncher\n")
    given = two_hosts(*({"path": [str(tmp_path / version)]} for version in "12"))
    own = {"commands": {"one": command}, "files": "job.sh"}
    status, said = doctor(capsys, given, command=own)
    assert status == 1 and "programs (cruncher: " in said
    assert "programs (cruncher: " in refusal(study, given, command=own)


def test_a_finding_of_two_machines_names_them_in_its_sentence(study, sshd):
    config = load_config(
        [], [*two_hosts(*over_ssh(sshd)), f"experiments={json.dumps({'command': NAP})}"]
    )
    assert reasons(study, plan(config)) == []
    study.figures.mkdir(parents=True)
    decision.write(Campaign(study, config))
    clause = "machines oak and elm, and cannot tell the TEE from the machine"
    assert re.search(rf"<p><b>On twin[^\n]*{clause}", (study.figures / "summary.html").read_text())
    assert any(clause in str(finding) for finding in findings(Campaign(study, config)))


def test_machines_whose_speed_clearly_differs_are_unlike(study, sshd, monkeypatch):
    from teecost.measure import twins

    given, timed = two_hosts(*over_ssh(sshd)), []
    real = twins._time_loop
    # Both are this machine, so the test slows one. Its first time stands for all, to have no noise.
    for factor, is_refused in ((1.05, True), (1.02, False)):

        def slowed(site, factor=factor):
            timed.append(real(site))
            return timed[0] * (factor if site.name == "oak" else 1)

        monkeypatch.setattr(twins, "_time_loop", slowed)
        found = reasons(study, planned(given, command=NAP))
        assert ["differ in speed (" in reason for reason in found] == [True] * is_refused
    assert 0.1 < min(timed) < 100, "a few dependent instructions take about a nanosecond"


def test_an_enclaves_forced_differences_are_stated(study):
    from support.campaigns import cautions

    assert reasons(study, planned(TWINS, command=NAP)) == []
    runs = [
        replace(run, manifest=run.manifest | {"target": run.manifest["target"] | {"kind": "nitro"}})
        for run in scan(study)[0]
    ]
    assert any("that nitro forces: an enclave boots a Linux" in one for one in cautions(runs))


def test_a_difference_that_only_the_runs_show_is_refused_too(study, monkeypatch):
    def parse(experiment, stdout):
        return [Sample("time", "s", [1], notes={"file_system": stdout})]

    monkeypatch.setattr(type(EXPERIMENTS["command"]), "parse", parse)
    assert "`allow_unlike: [file_system]`" in refusal(study, two_hosts({}, {}), command=NAP)
    assert reasons(study, planned(two_hosts({}, {}, allow_unlike="file_system"), command=NAP)) == []
