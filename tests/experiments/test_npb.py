"""The experiment `npb` on a stand-in tree, and its parser."""

import shutil
import tarfile
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.npb import ROOT, write_tarball
from teecost import hosts
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import BadRun, ConfigError, HostError, Unavailable, WrongAnswer
from teecost.experiments.base import with_settings
from teecost.experiments.machine import machine
from teecost.experiments.system.npb import Npb, sources
from teecost.experiments.tools import npb
from teecost.hosts.site import Site
from teecost.measure.plan import plan
from teecost.study import PROJECT

TARBALL = "the $(NPB) isn't.tar.gz"
# Constructed from the documented fields.
REPORT = """ UA Benchmark Completed.
 Class           =                        D
 Time in seconds =                  1234.56
 Total threads   =                      112
 Avail threads   =                      128
 Mop/s total     =                   250.25
 Mop/s/thread    =                     2.23
 Verification    =               SUCCESSFUL
 Version         =                    3.4.3
"""
# The end of a real run, as the manual of the Yoltla cluster shows it.
REAL = """Result verification successful
class = C

FT Benchmark Completed.
Class           =                        C
Size            =            512x 512x 512
Iterations      =                       20
Time in seconds =                    19.07
Total threads   =                       16
Avail threads   =                       16
Mop/s total     =                 20785.44
Mop/s/thread    =                  1299.09
Operation type  =           floating point
Verification    =               SUCCESSFUL
Version         =                    3.4.2
"""
compiles = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


def values(text):
    return {sample.metric: sample.values[0] for sample in npb.parse(text)}


def prepare(site, **settings):
    experiment = with_settings(Npb(), {"tarball": TARBALL} | settings)
    return experiment.prepare(site, experiment.cases("smoke")[0])


@pytest.mark.parametrize(
    "text",
    [
        REPORT,
        REPORT.replace("\n", "\r\n"),
        REPORT.replace("Completed.", "Completed").replace("Total threads", "Threads"),
        REPORT.replace("Class", "class_npb"),
    ],
)
def test_each_form_of_the_report_is_read(text):
    assert values(text) == {"throughput": 250.25, "time": 1234.56, "threads": 112}
    Npb().check(None, {"benchmark": "UA", "class": "D"}, text)
    with pytest.raises(BadRun, match=r"of UA\.D, not UA\.C"):
        Npb().check(None, {"benchmark": "UA", "class": "C"}, text)


def test_real_mpi_output_is_read_whole_or_not_at_all():
    real = PROJECT.parent / "shared/tool-output/npb/ft-S-mpi-3.4.2.txt"
    if not real.exists():
        pytest.skip("../shared is absent")
    text, whole = real.read_text(), {"throughput": 3873.74, "time": 0.05, "processes": 2}
    assert values(text) == whole
    for end in range(len(text)):
        with suppress(BadRun):
            assert values(text[:end]) == whole


def test_real_openmp_output_is_read_whole_or_not_at_all():
    whole = {"throughput": 20785.44, "time": 19.07, "threads": 16}
    assert values(REAL) == whole
    for end in range(len(REAL)):
        with suppress(BadRun):
            assert values(REAL[:end]) == whole


def test_a_time_that_rounds_to_zero_is_left_out():
    assert values(REPORT.replace("1234.56", "0.00")) == {"throughput": 250.25, "threads": 112}


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        (REPORT.replace("SUCCESSFUL", "UNSUCCESSFUL"), WrongAnswer, "is UNSUCCESSFUL"),
        (REPORT.replace("SUCCESSFUL", "NOT PERFORMED"), WrongAnswer, "is NOT PERFORMED"),
        (REPORT.partition("FUL")[0], BadRun, "ends before its verification"),
        (REPORT.replace("250.25", "0.00"), BadRun, "zero"),
        (REPORT.replace("250.25", "******"), BadRun, "'Mop/s total' is"),
        (REPORT * 2, BadRun, "several"),
        ("Killed\n", BadRun, "did not complete: Killed"),
        ("", BadRun, "printed nothing"),
    ],
)
def test_a_bad_run_gives_no_number(text, error, cause):
    with pytest.raises(error, match=cause):
        npb.parse(text)


@given(st.integers(0, len(REPORT)), st.integers(0, 30), st.text(max_size=5))
def test_damage_raises_nothing_else(at, length, noise):
    with suppress(BadRun):
        assert values(REPORT[:at] + noise + REPORT[at + length :])["throughput"] > 0


@compiles
def test_two_hosts_build_the_same_binary_and_it_runs_on_all_cpus(site, study, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "77")
    write_tarball(study.root / TARBALL)
    job = prepare(site, **{"class": "D"})
    done = site.execute(job, None, 60)
    stdout = done.files["stdout"].decode()
    assert not done.error
    Npb().check(study, {"benchmark": "CG", "class": "D"}, stdout)
    assert values(stdout)["threads"] == len(machine(site).cpus)
    assert npb.report(stdout)["Compile date"] == "01 Jan 1970"
    assert job.tools["npb binary"] == site.checksum(job.command[-1])
    assert {"libgomp", "libgfortran", "threads"} < job.tools.keys()
    spec = HostSpec("twin", workdir=str(study.root / "twin"))
    with closing(Site(hosts.connect(spec, study), study)) as twin:
        other = prepare(twin, **{"class": "D"})
    assert other.command != job.command and other.tools == job.tools


@compiles
def test_what_cannot_be_built_is_named(site, study):
    with pytest.raises(Unavailable, match="no tarball is named"):
        Npb().prepare(site, Npb().cases("smoke")[0])
    with pytest.raises(ConfigError, match=r"there is no file .*absent\.tgz"):
        prepare(site, tarball="absent.tgz")
    write_tarball(study.root / TARBALL)
    with pytest.raises(ConfigError, match="UA has no class F"):
        prepare(site, benchmarks=["ua"], **{"class": "F"})
    with pytest.raises(ConfigError, match=f"no folder {ROOT}/MG"):
        prepare(site, benchmarks=["mg"])
    with pytest.raises(HostError, match=r"building FT of class S failed.*Error.*make\.log"):
        prepare(site, benchmarks=["ft"])


@pytest.mark.parametrize(
    ("name", "kind", "link"),
    [
        ("../escaped", tarfile.REGTYPE, ""),
        ("{}/escaped", tarfile.REGTYPE, ""),
        ("link", tarfile.SYMTYPE, "../escaped"),
        ("link", tarfile.LNKTYPE, "../npb.tgz"),
        ("pipe", tarfile.FIFOTYPE, ""),
    ],
)
def test_a_member_that_leaves_its_folder_is_refused(tmp_path, name, kind, link):
    member = tarfile.TarInfo(name.format(tmp_path))
    member.type, member.linkname = kind, link
    with pytest.raises(ConfigError, match="leads out of its folder"):
        sources.unpack(write_tarball(tmp_path / "npb.tgz", extra=[member]), tmp_path / "tree")
    assert {path.name for path in tmp_path.iterdir()} == {"npb.tgz", "tree"}


def test_another_archive_is_refused(tmp_path, monkeypatch):
    path = write_tarball(tmp_path / "npb.tgz", "NPB3.4.3-MZ/NPB3.4-MZ-OMP")
    with pytest.raises(ConfigError, match=r"needs one folder such as .* has none"):
        sources.unpack(path, tmp_path / "zones")
    for content in (write_tarball(path).read_bytes()[:-200], b"<html>Not found</html>"):
        path.write_bytes(content)
        with pytest.raises(ConfigError, match="cannot unpack"):
            sources.unpack(path, tmp_path / "cut")
    monkeypatch.setattr(sources, "MAX_MEMBERS", 3)
    with pytest.raises(ConfigError, match="more than"):
        sources.unpack(write_tarball(path), tmp_path / "large")


def test_the_config_chooses_benchmarks_and_class():
    def cases(settings):
        options = ["scale=paper", f"experiments={{npb: {{tarball: a/N.tgz, {settings}}}}}"]
        return [series.case for series in plan(load_config([], options))]

    assert [case["class"] for case in cases("")] == ["D"] * 6
    assert cases("benchmarks: [dc], class: A") == [
        {"benchmark": "DC", "class": "A", "tarball": "N.tgz"}
    ]
    with pytest.raises(ConfigError, match="Did you mean 'ft'"):
        cases("benchmarks: [FT]")
    with pytest.raises(ConfigError, match="Choose from: A, B"):
        cases("class: Z")
