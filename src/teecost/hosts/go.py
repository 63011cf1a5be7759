"""Builds go-tpc as one static program, once for each pin and architecture."""

import json
import os
import platform
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import yaml

from teecost.errors import TeecostError, Unavailable, last_lines
from teecost.files import digest, make_once
from teecost.study import BUILDS, OR_CONDA, PROJECT, cache_folder

PIN = PROJECT / "envs" / "go-tpc.yaml"
ADDITION = PROJECT / "envs" / "go-tpc-password.go"
# Go's names, by `uname -m`.
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
FLAGS = ["-mod=readonly", "-trimpath", "-buildvcs=false", "-ldflags=-s -w"]


def pin() -> dict[str, str]:
    return dict(yaml.safe_load(PIN.read_bytes()))


def _environment(architecture: str) -> dict[str, str]:
    """Go writes to the cache folder alone. The user's proxy settings hold."""
    cache = cache_folder() / "go"
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "go", "env")
    return {"GOENV": str(settings), **os.environ} | {
        "GOPATH": str(cache),
        "GOMODCACHE": str(cache / "modules"),
        "GOCACHE": str(cache / "objects"),
        "XDG_CONFIG_HOME": str(cache),  # where Go counts its own use
        "GOFLAGS": "-modcacherw",
        "GOSUMDB": "off",  # the pin has the checksum
        "GOTOOLCHAIN": "local",
        "GOWORK": "off",
        "CGO_ENABLED": "0",
        "GOOS": "linux",
        "GOARCH": ARCHITECTURES[architecture],
    }


def _program() -> str:
    program = shutil.which("go", path=os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()]))
    if not program:
        raise Unavailable(
            f"go-tpc has to be built, and there is no Go. Install Go 1.21 or later{OR_CONDA}."
        )
    return program


def _compile(architecture: str, bundle: Path) -> None:
    program = _program()

    def go(*arguments: str, cwd: Path) -> subprocess.CompletedProcess[bytes]:
        environment = _environment(architecture)
        return subprocess.run([program, *arguments], cwd=cwd, env=environment, capture_output=True)

    pinned = pin()
    name = f"{pinned['module']}@{pinned['version']}"
    fetched = go("mod", "download", "-json", name, cwd=bundle)
    module = json.loads(fetched.stdout or "{}")
    if fetched.returncode != 0:
        raise Unavailable(
            f"Go could not fetch {name}: {module.get('Error') or last_lines(fetched.stderr)}. "
            "Run this once with a network, or set GOPROXY."
        )
    if module["Sum"] != pinned["sum"]:
        raise TeecostError(
            f"{name} has the checksum {module['Sum']}, and envs/{PIN.name} pins {pinned['sum']}. "
            f"Check GOPROXY, and delete {_environment(architecture)['GOMODCACHE']}."
        )
    print("Compiling go-tpc.", file=sys.stderr, flush=True)
    sources = shutil.copytree(module["Dir"], bundle / "sources")
    shutil.copy(ADDITION, sources / "cmd" / "go-tpc")
    built = go("build", *FLAGS, f"-o={bundle}/go-tpc", "./cmd/go-tpc", cwd=sources)
    shutil.rmtree(sources)
    if built.returncode != 0:
        raise Unavailable(
            f"go-tpc did not build with {program}: {last_lines(built.stderr)}. It needs Go 1.21 "
            "or later, and a network the first time."
        )


def locate(architecture: str) -> Path:
    """Where `build` puts it. Raises `Unavailable` if it is not there and cannot be built."""
    if architecture not in ARCHITECTURES:
        raise Unavailable(
            f"go-tpc is built for {' and '.join(ARCHITECTURES)}, not for {architecture}. "
            "Use such a host."
        )
    recipe = digest([pin(), FLAGS, ADDITION.read_text()])
    bundle = BUILDS / f"go-tpc-{architecture}-{recipe[:12]}"
    if not bundle.is_dir():
        _program()
    return bundle


def build(architecture: str = platform.machine()) -> Path:
    """The folder that holds go-tpc, ready to be copied to a host."""
    return make_once(locate(architecture), partial(_compile, architecture))
