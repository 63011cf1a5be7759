import compileall
import gc
import os
import platform
import pwd
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from support import controller, gramine, mitigation, nitro
from support.campaigns import eventually
from support.checkout import Checkout
from support.experiments import Held
from support.network import Network, leave_network
from support.sshd import Sshd
from teecost import hosts
from teecost.config.model import HostSpec
from teecost.errors import Unavailable
from teecost.hosts import go, native, record, tee
from teecost.hosts.site import Site
from teecost.measure import journal
from teecost.study import PROJECT, Study
from teecost.targets import nitro_cli, nitro_pool

LONGEST = (
    "workflow",
    "rented_campaigns",
    "snakemake",
    "notebooks",
    "native",
    "gramine_target",
    "guests",
    "remote",
    "vsock_databases",
)
LONGEST += ("own_database", "figures", "tpcc", "mechanisms", "faults", "one_table")
LONGEST += ("cockroach", "sgx_target", "hosts", "nitro_target", "clusters", "nitro_databases")
LONGEST += ("install", "footprints", "views_sev", "failing_servers", "tpch")

gc.set_threshold(100_000)  # each figure makes thousands of objects, and few of them are garbage
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the longest tests")


def pytest_xdist_auto_num_workers(config):
    """A machine measures for one campaign at a time, and only root can give each worker its own."""
    whole_suite = config.args_source != config.ArgsSource.ARGS
    return 4 if whole_suite and os.geteuid() == 0 else 0


def pytest_configure(config):
    if hasattr(config, "workerinput") and os.geteuid() == 0:
        leave_network()
    elif config.getoption("numprocesses", None):
        # Once, for every Python that a test starts, and not while a checkout is being copied.
        compileall.compile_dir(PROJECT / "src", quiet=1)
        # Workers have no network, and a checkout that finds no programs to copy compiles its own.
        # If this fails, the tests that need them give the cause.
        for build in (go.build, native.build):
            with suppress(Unavailable):
                build()


def pytest_collection_modifyitems(config, items):
    """The longest files start first, so that no worker is left alone with one at the end."""
    rank = {f"test_{name}.py": number for number, name in enumerate(LONGEST)}
    items.sort(key=lambda item: rank.get(item.path.name, len(rank)))
    for item in items:
        if item.get_closest_marker("thorough") and not config.getoption("thorough"):
            item.add_marker(pytest.mark.skip("it takes minutes; give --thorough to run it"))


@pytest.fixture
def study(tmp_path, monkeypatch):
    # Every path that a test uses carries what a shell or SQL would trip over.
    root = tmp_path / "it's a $(study)\\n"
    root.mkdir()
    monkeypatch.setenv("TEECOST_STUDY", str(root))
    return Study(root)


@pytest.fixture
def site(study):
    with closing(Site(hosts.connect(HostSpec("local"), study), study)) as ready:
        yield ready


@pytest.fixture
def held(study):
    """A controller whose first run, with the process `group`, goes on until `gate` exists."""
    gate, here = study.root / "gate", HostSpec("local")
    plan = [controller.series(Held(gate), here, here, 1, scale="smoke")]
    process = controller.start(study, plan, subprocess.PIPE)

    def groups():
        paths = [Path(entry.folder, "group") for entry in journal.entries(study, "default")]
        return [int(text) for path in paths if path.exists() and (text := path.read_text())]

    try:
        eventually(groups)
        yield SimpleNamespace(gate=gate, plan=plan, process=process, group=groups()[0])
    finally:
        # Or a failed test would keep the machine from the next.
        gate.touch()
        process.kill()
        process.wait()


@pytest.fixture
def needs_ssbd():
    if not mitigation.SWITCHES:
        pytest.skip("this kernel cannot switch speculative store bypass for a process")


@pytest.fixture
def needs_no_mitigation():
    if mitigation.STATE.endswith("mitigated"):
        pytest.skip("the store-bypass mitigation is forced on here, so sgx has no baseline")


@pytest.fixture(scope="session")
def gramine_standin(tmp_path_factory):
    """The folder of its commands."""
    if platform.machine() != "x86_64":
        pytest.skip("Gramine is for x86-64")
    unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid()), "true"]
    if subprocess.run(unshare, capture_output=True).returncode:
        pytest.skip("the stand-in for Gramine needs a mount namespace")
    return gramine.install(tmp_path_factory.mktemp("gramine"))


@pytest.fixture(scope="session")
def real_gramine():
    if not (found := shutil.which("gramine-direct")):
        pytest.skip("Gramine is not on the PATH")
    return Path(found).parent


@pytest.fixture(scope="session", params=["gramine_standin", "real_gramine"])
def either_gramine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def nitro_standin():
    if subprocess.run(["unshare", "-mnpf", "true"], capture_output=True).returncode:
        pytest.skip("the stand-in for nitro-cli needs root, for its namespaces")
    with tempfile.TemporaryDirectory(dir="/tmp") as home, pytest.MonkeyPatch.context() as patch:
        made = nitro.Parent(Path(home))
        patch.setenv("NITRO_CLI_BLOBS", f"{home}/blobs")
        patch.setattr(nitro_cli, "address", made.address)
        patch.setattr(nitro_pool, "ALLOCATOR", str(made.allocator))
        patch.setattr(nitro_pool, "POOL", str(made.pool))
        shown = {"kind": "plain", "confidence": "verified", "evidence": [], "sgx_host": None}
        shown["nitro_parent"] = {"device_usable": True, "cpu_pool": "2-9"}
        patch.setattr(tee, "probe", lambda host, programs: shown)
        # An enclave's size follows the parent's.
        collect = record.collect
        patch.setattr(record, "collect", lambda host: collect(host) | {"cpus": "2"})
        yield made


@pytest.fixture
def sshd():
    account = pwd.getpwuid(os.geteuid())
    if Path(account.pw_shell).name in ("nologin", "false"):
        pytest.skip(f"the account {account.pw_name} has no login shell, so sshd refuses it")
    servers = []
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def start(name):
            servers.append(Sshd(Path(folder), name))
            return servers[-1]

        yield start
        for server in servers:
            server.stop()


@pytest.fixture
def network():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Network(Path(folder)) as made:
        yield made


@pytest.fixture(scope="module")
def new_checkout(tmp_path_factory):
    made = []

    def make():
        made.append(Checkout(tmp_path_factory.mktemp("a checkout")))
        return made[-1]

    yield make
    for checkout in made:
        shutil.rmtree(checkout.root, ignore_errors=True)
