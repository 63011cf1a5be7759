"""Builds the C++ programs, once for each state of their sources and toolchain."""

import os
import shutil
import subprocess
import sys
import sysconfig
from functools import cache, partial
from pathlib import Path

from teecost.errors import TeecostError, Unavailable, last_lines
from teecost.files import digest, make_once, tree_digest
from teecost.study import BUILDS, INSTALLED, OR_CONDA, PROJECT

SOURCES = PROJECT / "native"


def tool(name: str) -> str:
    """A program that pip installed with us, whether or not the environment is on the PATH."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if found := shutil.which(name, path=path):
        return found
    fix = f"Run: pip install {name}" if INSTALLED else "Run this through scripts/run."
    raise Unavailable(f"{name} is not installed. {fix}")


def compiler() -> str:
    names = [os.environ["CXX"]] if os.environ.get("CXX") else ["c++", "g++", "clang++"]
    for name in names:
        if found := shutil.which(name):
            return found
    raise Unavailable(
        f"there is no C++20 compiler (looked for {', '.join(names)}). "
        f"Install g++ 11 or later{OR_CONDA}."
    )


def compile_tree(folder: Path, *options: str, target: str = "all", sources: Path = SOURCES) -> None:
    """Configure a build in `folder` with further CMake `options`, and build a target."""
    _cmake(
        *("-S", str(sources), "-B", str(folder), "-G", "Ninja"),
        f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}",
        f"-DCMAKE_CXX_COMPILER={compiler()}",
        f"-DCMAKE_PREFIX_PATH={sys.prefix}",
        *options,
    )
    _cmake("--build", str(folder), "--target", target)


def _cmake(*arguments: str) -> None:
    done = subprocess.run(
        [tool("cmake"), *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode != 0:
        sys.stderr.write(done.stdout.decode(errors="replace"))
        raise TeecostError(
            f"the native programs did not build with {compiler()}; they need C++20 (g++ 11 or "
            f"later): {last_lines(done.stdout)}"
        )


@cache
def build(kernels: bool = True) -> Path:
    """Give the folder whose bin/ and lib/ hold the programs, ready to be copied to a host.

    The kernels take most of the time to compile. Without `kernels`, the folder may lack them.
    """
    version = subprocess.run([compiler(), "--version"], capture_output=True, text=True).stdout
    # Installing Highway later must bring the vectorised variants.
    highway = [Path(root, "include/hwy").is_dir() for root in (sys.prefix, "/usr", "/usr/local")]
    key = digest([tree_digest(SOURCES), compiler(), version, sys.prefix, highway])[:12]

    def build_tools() -> Path:
        return make_once(BUILDS / f"tools-{key}", partial(_install, "tools"))

    def build_all(bundle: Path) -> None:
        shutil.copytree(build_tools(), bundle, symlinks=True, dirs_exist_ok=True)
        _install("kernel", bundle)

    whole = BUILDS / f"native-{key}"
    return make_once(whole, build_all) if kernels or whole.is_dir() else build_tools()


def _install(part: str, bundle: Path) -> None:
    what = "native programs" if part == "tools" else "kernels"
    print(f"Compiling the {what}.", file=sys.stderr, flush=True)
    compile_tree(scratch := bundle / "scratch", target=part)
    _cmake("--install", str(scratch), "--prefix", str(bundle), "--component", part)
    shutil.rmtree(scratch)
