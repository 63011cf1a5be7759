"""Puts the native programs on a host, and checks that they are the ones we sent.

The first host of another architecture compiles them in a temporary folder. It needs g++ 11 and
CMake 3.21 or later; `provision` installs the distribution's, which are too old on Debian 11 and
Ubuntu 20.04. The vectorised variants need Highway there too, which `provision` does not install.
The result is kept in `build/native-ARCHITECTURE-DIGEST`, and its twin gets the same files. This
path has run only on a host that was declared to be of another architecture.
"""

import io
import os
import platform
import re
import tarfile
from pathlib import Path
from shlex import quote

from teecost.errors import HostError, Unavailable, last_lines, say
from teecost.files import file_digest, make_once, tree_digest
from teecost.hosts import native
from teecost.hosts.base import Host
from teecost.hosts.record import Record
from teecost.study import BUILDS

BUILD_SECONDS, HASH_SECONDS = 1800, 3600
LACKING = """
command -v cmake >/dev/null || echo cmake
command -v "${CXX:-c++}" >/dev/null || echo 'C++ compiler'
command -v ninja >/dev/null || command -v make >/dev/null || echo make
"""
# In a temporary folder, because CMake cannot build below a name with a quote or a backslash.
BUILD = """
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; trap 'exit 1' HUP INT TERM PIPE
cp -R "$sources" "$scratch/sources"; cd "$scratch"
if command -v ninja >/dev/null; then generator=Ninja; else generator='Unix Makefiles'; fi
{
    cmake -S sources -B tree -G "$generator"
    cmake --build tree --parallel "$(getconf _NPROCESSORS_ONLN)"
    cmake --install tree --prefix "$scratch/bundle"
} >&2
rm -rf "$built"; cp -R bundle "$built"
"""


def is_foreign(record: Record) -> bool:
    """Whether the host cannot run what is compiled here."""
    return record.get("architecture") != platform.machine()


def _matches(host: Host, there: str, here: Path) -> bool:
    """Whether two folders hold the same files, by SHA-256."""
    listed = host.execute(
        f"cd {quote(there)} && find -L . -type f -exec sha256sum {{}} +", HASH_SECONDS
    )
    if listed.status == 127:
        raise HostError(f"host {host.spec.name}: {last_lines(listed.stderr)}. Install findutils.")
    # sha256sum marks the line of a name with a backslash or a line break, and escapes those.
    escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r"})
    return {line.removeprefix(b"\\") for line in listed.stdout.split(b"\n") if line} == {
        os.fsencode(f"{file_digest(path)}  ./{str(path.relative_to(here)).translate(escapes)}")
        for path in here.rglob("*")
        if path.is_file()
    }


def provide(host: Host, folder: Path, destination: str) -> None:
    """Give the host a checked copy of `folder`, and watch it from now on."""
    if (signature := host.watched.signatures.get(destination)) is not None:
        if not host.watched.changed({destination: signature}):
            return
        host.watched.forget(destination)
    host.upload(folder, destination)
    if not _matches(host, destination, folder):
        say(f"host {host.spec.name}: {destination} differs from what was sent; sending it again")
        host.run(f"chmod -R u+w {quote(destination)}; rm -rf {quote(destination)}", HASH_SECONDS)
        host.upload(folder, destination)
        if not _matches(host, destination, folder):
            raise HostError(
                f"host {host.spec.name}: {destination} differs from what was just sent. "
                "Check the host's disk, or set `workdir:` to another one."
            )
    host.watched.add(destination)


def send(host: Host, folder: Path, kind: str) -> str:
    """Give the path of the host's checked copy of `folder`."""
    provide(host, folder, destination := f"{host.workdir}/{kind}-{tree_digest(folder)[:12]}")
    return destination


def _fetch(host: Host, there: str, bundle: Path) -> None:
    archive = host.execute(f"cd {quote(there)} && tar -c -f - .", timeout=600).stdout
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(bundle, filter="data")
    except tarfile.TarError as error:
        raise HostError(
            f"host {host.spec.name}: its programs arrived damaged ({error}). Try again."
        ) from None
    if not _matches(host, there, bundle):
        raise HostError(f"host {host.spec.name}: its programs arrived damaged. Try again.")


def _build_on(host: Host, architecture: str, bundle: Path) -> None:
    name = host.spec.name
    if lacking := host.run(LACKING).splitlines():
        raise Unavailable(
            f"host {name} is {architecture}, so it has to build its own programs, and it has no "
            f"{' and no '.join(lacking)}. Run: teecost provision {name}"
        )
    say(f"host {name}: compiling the native programs for {architecture}")
    sources = send(host, native.SOURCES, "sources")
    del host.watched.signatures[sources]  # they are deleted below
    built = f"{sources}.built"
    done = host.execute(
        f"set -e; sources={quote(sources)} built={quote(built)}{BUILD}", BUILD_SECONDS
    )
    if done.status != 0:
        raise HostError(
            f"host {name}: the native programs did not build; they need g++ 11 and CMake 3.21, "
            f"or later: {last_lines(done.stderr, 6)}"
        )
    _fetch(host, built, bundle)
    host.run(f"rm -rf {quote(sources)} {quote(built)}")


def _foreign_bundle(host: Host, architecture: str) -> Path:
    """The first host of an architecture builds for all, so twins run the same binary."""
    if not re.fullmatch(r"\w+", architecture):
        raise HostError(f"host {host.spec.name}: `uname -m` names no architecture.")
    bundle = BUILDS / f"native-{architecture}-{tree_digest(native.SOURCES)[:12]}"
    return make_once(bundle, lambda folder: _build_on(host, architecture, folder))


def install(host: Host, record: Record, kernels: bool = True) -> str:
    """Give the host's folder of programs, which are known to start there."""
    if is_foreign(record):
        bundle = _foreign_bundle(host, record.get("architecture", ""))
        needs = f"the glibc of the host that built them (delete {bundle} to build again)"
    else:
        bundle, needs = native.build(kernels), "glibc 2.31 or later"
    destination = send(host, bundle, "native")
    trial = "teecost-kernel --simd-targets" if kernels else "teecost-trial"
    started = host.execute(f"{quote(destination)}/bin/{trial}")
    if started.status != 0:
        raise HostError(
            f"host {host.spec.name} cannot start our programs: {last_lines(started.stderr)}. "
            f"They need {needs} and a workdir that allows execution."
        )
    return f"{destination}/bin"
