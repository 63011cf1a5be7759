"""Whole campaigns on the test cloud, through the real OpenTofu."""

import random
import shutil
import signal
import tarfile
import tempfile
import time
from contextlib import suppress
from os import killpg
from pathlib import Path

import pandas as pd
import pytest

from support.campaigns import twin_case
from support.renting import PACKAGES, RENT, Tenant
from teecost.hosts.rented import tofu
from teecost.measure.campaign import measure

pytestmark = pytest.mark.slow
DATABASES = {"tpcc": {"engines": ["postgres"]}, "tpch": {"engines": ["postgres"]}}


@pytest.fixture
def tenant(new_checkout, network):
    if not tofu.locate(PACKAGES).exists():
        pytest.skip("scripts/fetch-opentofu has not run")
    with tempfile.TemporaryDirectory(dir="/tmp") as cloud:
        yield (made := Tenant(new_checkout(), Path(cloud)))
        for folder in (made.root, made.cloud):
            made.kill_all(folder)


def unpacked(path):
    with tarfile.open(path) as tar:
        return {one.name: tar.extractfile(one).read() for one in tar if one.isfile()}


@pytest.mark.parametrize(
    "experiments", [["sleep"], pytest.param(DATABASES, marks=pytest.mark.thorough)]
)
def test_all_rents_three_pairs_measures_deletes_and_draws(tenant, experiments):
    tenant.configure(experiments)
    dry = tenant.snakemake("-n", "all")
    assert dry.returncode == 0 and "up to 6 machines" in dry.stdout and "most 3.00" in dry.stdout
    assert tenant.created() == []

    done = tenant.snakemake("all")
    assert done.returncode == 0, done.stdout
    assert tenant.leftovers() == [] and list(tenant.root.glob("data/rented/[0-9]*")) == []
    groups, names, keys = map(set, zip(*tenant.created(), strict=True))
    assert (len(groups), len(names), len(keys)) == (3, 6, 3)
    assert done.stdout.rindex(": deleted") < done.stdout.index("Rule: tabulate_overheads")
    totals = pd.read_csv(tenant.root / "figures/overheads.csv").query("level == 'total'")
    assert totals[["experiment", "n", "replicates"]].to_numpy().tolist() == [
        [name, 18, 3] for name in experiments
    ]
    summary = (tenant.root / "figures/summary.html").read_text()
    assert "in 3 replicates" in summary and "cannot tell the TEE" not in summary

    # A finished campaign rents nothing, whatever has been deleted of what can be rebuilt.
    shutil.rmtree(tenant.root / "data/derived")
    again = tenant.snakemake("all")
    assert again.returncode == 0 and len(tenant.created()) == 6, again.stdout
    assert tenant.snakemake("deposit").returncode == 0
    shared = unpacked(tenant.root / "data/derived/default.tar.gz")
    assert sum(name.endswith("manifest.json") for name in shared) == 36 * len(experiments)
    deposit = unpacked(tenant.root / "data/derived/deposit.tar.gz")
    logs = [file.read_bytes() for file in tenant.root.glob("logs/**/*.log")]
    deposit = {name: data for name, data in deposit.items() if "/tests/" not in name}
    for data in (*shared.values(), *deposit.values(), *logs):
        for secret in ("BEGIN OPENSSH", RENT["account"], RENT["ssh_from"], *keys):
            assert secret.encode() not in data


@pytest.mark.parametrize(
    ("refused", "said"), [("twin-1", "nothing was rented"), ("boot", "its boot script failed")]
)
def test_a_half_made_set_is_deleted(tenant, refused, said):
    tenant.configure(["sleep"], replicates=1)
    (tenant.cloud / f"refuse-{refused}").touch()
    done = tenant.snakemake("measure")
    assert done.returncode == 1 and said in done.stdout.partition("Failed:")[2], done.stdout
    assert "plain-1" in tenant.created()[0] + tenant.created()[-1] and tenant.leftovers() == []


def test_what_could_not_be_deleted_is_named_and_only_its_own_study_deletes_it(tenant, tmp_path):
    tenant.configure(["sleep"], replicates=1)
    (refusal := tenant.cloud / "refuse-delete").touch()
    done = tenant.snakemake("measure")
    name = tenant.created()[0][0]
    assert done.returncode == 1 and f"STILL RENTED, and billed: {name}" in done.stdout
    assert (tenant.root / "data/rented/1").stat().st_mode & 0o077 == 0
    refusal.unlink()
    shutil.rmtree(tenant.root / "data/derived")
    shutil.copytree(tenant.root / "data", tmp_path / "copy/data", symlinks=True)
    tenant.variables["TEECOST_STUDY"] = str(tmp_path / "copy")
    assert "has nothing rented" in tenant.teecost("rented", "--delete").stdout
    del tenant.variables["TEECOST_STUDY"]
    assert tenant.leftovers() and f"{name}  namespaces" in tenant.teecost("rented").stdout
    assert "has nothing rented" in tenant.teecost("rented", "--delete").stdout
    assert tenant.leftovers() == []


def test_no_pair_begins_after_the_deadline(study):
    (problem,) = measure(study, twin_case(), until=time.time())
    assert problem.failed and "goes on with new ones" in problem.reason


WAYS = {
    "Ctrl-C": lambda tenant, process: killpg(process.pid, signal.SIGINT),
    "Snakemake killed": lambda tenant, process: process.kill(),
    "its jobs killed too": lambda tenant, process: killpg(process.pid, signal.SIGKILL),
    "a power cut": lambda tenant, process: tenant.kill_all(tenant.root),
}


@pytest.mark.parametrize(
    ("kills", "experiments", "replicates", "longest"),
    [(4, ["sleep"], 1, 2), pytest.param(30, DATABASES, 3, 16, marks=pytest.mark.thorough)],
)
def test_a_kill_at_any_moment_loses_no_run_and_leaves_nothing(
    tenant, kills, experiments, replicates, longest
):
    tenant.configure(experiments, replicates=replicates)
    rng, stored, cut_short = random.Random(kills), {}, 0
    for number, way in enumerate((list(WAYS) * kills)[:kills]):
        # A third of the moments follow a new run. The rest fall into booting and loading.
        pattern = "logs/*/measure_hosts/*" if number % 3 else "data/raw/*/*/*/[!.]*/manifest.json"
        tenant.await_new(pattern, process := tenant.start("all"))
        time.sleep((0.5 + longest * rng.random() ** 2) / (1 if number % 3 else 3))
        cut_short += bool(tenant.leftovers())
        with suppress(ProcessLookupError):
            WAYS[way](tenant, process)
        process.wait()
        tenant.await_quiet()
        if way != "a power cut":
            assert tenant.leftovers() == [], (number, way)
        elif number % 8 == 7:  # otherwise the next command has to
            assert tenant.teecost("rented", "--delete").returncode == 0
            assert tenant.leftovers() == [], number
        now = {
            k: v
            for k, v in tenant.checkout.raw().items()
            if "/." not in str(k.relative_to(tenant.root))
        }
        assert stored.items() <= now.items(), (number, way)
        stored = now
    done = tenant.snakemake("all")
    assert done.returncode == 0, done.stdout
    assert tenant.leftovers() == [] and stored.items() <= tenant.checkout.raw().items()
    print(f"{cut_short} of {kills} kills met machines; {len(stored)} files were stored by then")
    assert stored and cut_short >= kills / 2 and "damaged" not in done.stdout
    totals = pd.read_csv(tenant.root / "figures/overheads.csv").query("level == 'total'")
    assert list(totals["n"]) == [6 * replicates] * len(experiments)
