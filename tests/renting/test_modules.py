"""Each cloud's module against its real provider's schema. No provider is ever configured."""

import json
import os
import re
import shutil
import subprocess

import pytest

from teecost.config.clouds import MODULES, clouds
from teecost.hosts.rented import tofu


@pytest.mark.slow
@pytest.mark.parametrize("cloud", sorted(clouds()))
def test_it_is_valid_and_holds_the_deadline_the_firewall_and_like_twins(cloud, tmp_path):
    if not tofu.locate(packages := clouds()[cloud].packages).exists():
        pytest.skip("scripts/fetch-opentofu has not run")
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    prefix = tofu.install(packages)
    tofu.copy_module(cloud, tmp_path)
    shutil.copy(MODULES / cloud / "main.tftest.hcl", tmp_path)

    def run(*words):
        alone = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        done = subprocess.run(
            [*alone, prefix / "bin/tofu", *words],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TF_CLI_ARGS": "-no-color"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[:6000]
        return done.stdout

    (provider,) = re.findall(r'^provider "(\w+)"', (tmp_path / "main.tf").read_text(), re.M)
    assert f'\nmock_provider "{provider}" {{' in (tmp_path / "main.tftest.hcl").read_text()
    run("init", f"-plugin-dir={prefix}/plugins")
    run("fmt", "-check", "-diff")
    assert json.loads(run("validate", "-json"))["diagnostics"] == []
    assert re.search(r"Success! [23] passed, 0 failed", run("test"))


@pytest.mark.parametrize("cloud", sorted(clouds()))
def test_no_module_gives_a_machine_a_role(cloud):
    """A mock makes up an instance profile where none is set, so the text has to show that."""
    code = re.sub(r"#.*", "", (MODULES / cloud / "main.tf").read_text())
    assert "for_each" in code and not re.search(r"service_account|iam_|identity", code)


@pytest.mark.parametrize("cloud", sorted(clouds()))
def test_no_firewall_escapes_its_modules_test_and_no_machine_is_singled_out(cloud):
    """A plan's test cannot list resources, and a mock gives all machines the same id."""
    code, test = ((MODULES / cloud / name).read_text() for name in ("main.tf", "main.tftest.hcl"))
    firewalls = re.findall(r'resource "(\w*(?:firewall|security)\w*)" "(\w+)"', code)
    assert firewalls and all(f"{kind}.{name}." in test for kind, name in firewalls)
    assert set(re.findall(r"\.machine\[(.*?)\]", code)) <= {"each.key"}
