"""Installs OpenTofu with one cloud's provider, and lays out that cloud's module."""

import os
import shutil
import subprocess
from pathlib import Path

from teecost.config.clouds import MODULES
from teecost.errors import TeecostError, last_lines, say
from teecost.files import digest, make_once
from teecost.study import BUILDS

INSTALLERS = ("micromamba", "mamba", "conda")


def find_installer() -> str:
    if not (found := next(filter(None, map(shutil.which, INSTALLERS)), None)):
        raise TeecostError(
            "renting needs OpenTofu, which teecost installs from conda-forge. Put micromamba, "
            "mamba or conda on the PATH."
        )
    return found


def locate(packages: list[str]) -> Path:
    return BUILDS / f"opentofu-{digest(packages)[:12]}"


def install(packages: list[str]) -> Path:
    """Give a folder with bin/tofu, and with the provider under plugins/."""

    def fill(folder: Path) -> None:
        say(f"installing {' and '.join(packages)}, once")
        command = [find_installer(), "create", "--yes", "--prefix", str(folder / "prefix")]
        done = subprocess.run(
            [*command, "--override-channels", "--channel", "conda-forge", *packages],
            env=os.environ | {"CONDA_REGISTER_ENVS": "false"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode:
            raise TeecostError(f"OpenTofu could not be installed: {last_lines(done.stdout)}")
        (folder / "prefix/plugins").mkdir(exist_ok=True)

    return make_once(locate(packages), fill) / "prefix"


def environment() -> dict[str, str]:
    """Keep the cloud's credentials. The user's own settings of OpenTofu could move the state."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return kept | {"TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "TF_CLI_ARGS": "-no-color"}


def copy_module(cloud: str, folder: Path) -> None:
    for file in (MODULES / "variables.tf", MODULES / cloud / "main.tf"):
        shutil.copy(file, folder)
