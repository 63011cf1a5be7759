"""The kind `gramine`, and databases under Gramine.

Most tests run twice: against the stand-in, and against Gramine itself if it is on the PATH.
"""

import shutil
import subprocess
import tomllib
from contextlib import closing
from itertools import product
from shlex import quote

import pandas as pd
import pytest

from support import gramine as standin
from support.campaigns import cautions
from support.databases import against_plain, measured, planned, require_mariadb, write_shop
from teecost import hosts, load
from teecost.cli import main
from teecost.config.model import HostSpec
from teecost.errors import ConfigError
from teecost.hosts.job import Data, Footprint
from teecost.hosts.site import Site
from teecost.measure.campaign import measure
from teecost.targets import TARGETS, gramine_manifest

pytestmark = pytest.mark.slow

SORT = {"program": "sort", "memory": "64MiB", "threads": 2}


@pytest.mark.thorough
def test_all_measures_kernels_both_engines_and_redis_and_draws_them(either_gramine, new_checkout):
    require_mariadb()
    checkout = new_checkout()
    settings = [*against_plain("gramine", [either_gramine]), "papers=sev-databases"]
    one_each = "{histogram: {grid: {bins: 1, variant: plain}}, redis: {grid: {command: SET}}}"
    settings += ["only=histogram,redis,tpch,tpcc", f"experiments={one_each}"]
    done = checkout.snakemake("all", "--config", *settings)
    assert done.returncode == 0 and "Nothing was left out" in done.stdout, done.stdout
    inside = [one for one in checkout.manifests() if one["side"] == "target"]
    assert {(one["status"], one["evidence"]["library_os"]) for one in inside} == {("ok", "direct")}
    assert not any("measurement" in one["evidence"] for one in inside)

    def points(item):
        return pd.read_csv(checkout.root / f"figures/{item}.csv").query("origin == 'measured'")

    tpch, tpcc = points("sev-databases/tpch"), points("sev-databases/tpcc")
    assert list(tpch["x"]) == [*(f"Q{n}" for n in range(1, 23)), "All"]
    assert (set(tpch["panel"]), list(tpcc["panel"])) == ({"DuckDB"}, ["MariaDB"])
    assert {*tpch["series"], *tpcc["series"]} == {"gramine, files in the clear"}
    assert "2 threads, at most 256MiB, " in tpch["setting"].iloc[0]
    # Gramine is no cause of what the paper's own figures on SEV show, so they get the baseline.
    for item in ("sev-databases/fig04", "sev-databases/fig06"):
        assert set(points(item)["series"]) == {"plain"}, item
    # It fills no TEE's cell, and judges no claim about one.
    overview = pd.read_csv(checkout.root / "figures/overview.csv").query("origin == 'measured'")
    assert set(overview["kind"]) == {"gramine"} and {"OLTP", "OLAP"} <= set(overview["work"])
    assert set(pd.read_csv(checkout.root / "figures/claims.csv")["measured"]) == {"not measured"}


@pytest.mark.thorough
def test_both_engines_work_on_an_encrypted_mount_and_the_result_says_so(study, either_gramine):
    require_mariadb()
    settings = against_plain("gramine", [either_gramine], enclave={"files": "encrypted"})
    shop = write_shop(study.root, count="select count(*) from item", change="delete from item")
    for run in measured(study, planned(settings, sql=shop | {"engines": ["duckdb"]}, tpcc={})):
        if "mariadb" in run.manifest["tools"]:
            assert b"innodb_log_file_buffering,ON" in run.read("settings.csv")
            assert "log-file-buffering=ON" in run.manifest["tools"]["mariadb settings"]
        manifest = tomllib.loads(run.manifest["evidence"]["enclave_manifest"])
        (mount,) = (one for one in manifest["fs"]["mounts"] if one.get("type") == "encrypted")
        assert mount["path"] == manifest["fs"]["start_dir"]
        assert not any(mount["path"] in uri for uri in manifest["sgx"]["allowed_files"])
    assert set(load(root=study.root).query("origin == 'measured'")["storage"]) == {"encrypted"}
    (clear,), (sealed,) = (
        study.derived.glob(f"work/sql-*/{one}/*.duckdb") for one in ("server", "server-encrypted")
    )
    assert clear.read_bytes()[8:12] == b"DUCK" != sealed.read_bytes()[8:12]


@pytest.mark.usefixtures("needs_no_mitigation")
def test_sgx_proves_that_each_server_was_in_the_signed_enclave(study, gramine_standin):
    require_mariadb()
    settings = against_plain("sgx", [gramine_standin], override="a test")
    command = {"commands": {"version": {"run": "sort --version", **SORT}}}
    runs = measured(study, planned(settings, tpch={}, tpcc={}, redis={}, command=command))
    for run in runs:
        evidence = run.manifest["evidence"]
        assert evidence["measurement"] == evidence["signed_measurement"]
        # The load generator is no part of the enclave.
        for client in ("go-tpc", "redis-benchmark"):
            assert client not in evidence["enclave_manifest"]
    assert len({run.manifest["evidence"]["measurement"] for run in runs}) == 4
    for run, engine in zip(runs, ("duckdb", "mariadb"), strict=False):
        assert (
            run.manifest["tools"][f"{engine} binary"]
            in run.manifest["evidence"]["enclave_manifest"]
        )


@pytest.mark.parametrize("kind", ["sgx", "gramine"])
def test_postgresql_is_refused_before_anything_is_loaded(study, kind, capsys):
    named = {"engines": ["postgres"]}
    notices = measure(study, planned(against_plain(kind), tpch=named, tpcc=named, ycsb={}))
    assert [one.reason.rpartition(". ")[2] for one in notices] == [
        "Give tpch `engines: [duckdb]`.",
        "Give tpcc `engines: [mariadb]`.",
        "No engine runs ycsb there.",
    ]
    assert all("share memory" in one.reason and not one.failed for one in notices)
    assert not list(study.derived.rglob("template")) and not (study.derived / "datasets").exists()
    assert main(["doctor", "--config", *against_plain(kind), "only=ycsb"]) == 1
    assert "PostgreSQL does not run on" in capsys.readouterr().out


def test_a_command_sees_what_it_declares_and_keeps_stderr_apart(study, either_gramine, tmp_path):
    (study.root / "own.txt").write_text("took 3 ms\n")
    (shared := tmp_path / "shared").mkdir()
    (shared / "other.txt").write_text("a line\n")
    reading = {"pattern": r"took (\d+) ms", "unit": "ms", **SORT}
    commands = {
        "reads": {"run": f"sort own.txt {shared}/other.txt", "reads": [str(shared)], **reading},
        "piped": {"run": "sort <own.txt", **reading},
        "hidden": {"run": f"sort own.txt {shared}/other.txt", **reading},
        "undeclared": "sort own.txt",
    }
    settings = against_plain("gramine", [either_gramine])
    series = planned(settings, command={"files": "own.txt", "commands": commands})
    assert "\na line\ntook 3 ms\n" in measured(study, series[:2])[0].stdout
    undeclared, hidden = measure(study, series[2:])
    assert hidden.failed and "on gramine: " in hidden.reason and "cannot read" in hidden.reason
    assert not undeclared.failed and "Give it `program`, `memory`" in undeclared.reason


@pytest.mark.parametrize(
    "run", ["sort a | cat", "sort a; sort b", "sort $(ls)", 'sort "`ls`"', "cat a", "sort a\nls"]
)
def test_a_declared_command_is_one_call_of_its_program(study, run):
    with pytest.raises(ConfigError, match="has to be one call"):
        planned([], command={"commands": {"own": {"run": run, **SORT}}})
    assert planned([], command={"commands": {"own": {"run": "sort ';' '$(a)' 2>&1 >b\n", **SORT}}})


def test_a_gramine_without_its_c_library_gets_a_caution(study, gramine_standin, tmp_path):
    (tmp_path / "bare").mkdir()
    bare = standin.install(tmp_path / "bare")
    shutil.rmtree(tmp_path / "bare/runtime")
    for folder, trapped in ((gramine_standin, False), (bare, True)):
        settings = [*against_plain("gramine", [folder]), f"campaign={trapped}"]
        (run,) = measured(study, planned(settings, histogram={})[:1])
        assert run.manifest["evidence"]["system_calls"] == ("trapped" if trapped else "direct")
        assert any("had to trap system calls" in one for one in cautions([run])) == trapped
        assert "Emulating" not in (run.folder / "stderr").read_text()


def test_real_gramine_traps_the_calls_of_a_static_program_alone(study, real_gramine):
    if not (busybox := shutil.which("busybox")) or not subprocess.run(["ldd", busybox]).returncode:
        pytest.skip("there is no static busybox")
    static = {"run": "busybox true", "program": "busybox", "memory": "16MiB"}
    commands = {"commands": {"static": static, "dynamic": {"run": "sort /dev/null", **SORT}}}
    runs = measured(study, planned(against_plain("gramine", [real_gramine]), command=commands))
    assert [one.manifest["evidence"]["system_calls"] for one in runs] == ["trapped", "direct"]


def test_a_launch_that_leaves_gramine_out_does_not_count():
    evidence = {"store_bypass": "vulnerable", "library_os": "direct"}
    assert TARGETS["gramine"].objection(evidence) is None
    for wrong in ("", "sgx"):
        assert "did not confirm" in TARGETS["gramine"].objection(evidence | {"library_os": wrong})


def test_gramine_accepts_every_form_of_the_manifest(study, either_gramine):
    """These are all the branches of the template. For SGX it also signs them."""
    modes = [mode for mode in ("direct", "sgx") if (either_gramine / f"gramine-{mode}").exists()]
    folder = str(study.root)
    footprints = [
        Footprint(0),
        Footprint(1 << 20, 100, outside=1, growing=True, inputs=(folder,)),
        *(Footprint(0, data=Data(folder, encrypted=one)) for one in (False, True)),
    ]
    spec = HostSpec("local", path=(str(either_gramine),))
    with closing(Site(hosts.connect(spec, study), study)) as site:
        for mode, footprint in product(modes, footprints):
            enclave = gramine_manifest.Enclave(footprint)
            built = gramine_manifest.build(site, mode, enclave, ["/usr/bin/sort"])
            manifest = tomllib.loads(site.host.run(f"cat {quote(built)}/job.manifest"))
            assert manifest["loader"]["insecure__disable_aslr"]
            assert manifest["sgx"]["max_threads"] == enclave.slots
            assert site.host.exists(f"{built}/job.sig") == (mode == "sgx")
