"""Sizes an enclave for a job, and has a host's Gramine render its manifest and sign it.

The size is the next power of two above 9/8 of the case's memory, with room for Gramine, the stacks
and the malloc arenas. Address randomisation is off, since it cuts the heap in two and a large array
may then fit in neither part. The signing key is new each time, and is deleted. The key of an
encrypted mount is public, since it does not change the cost.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, normpath
from shlex import join, quote
from typing import TYPE_CHECKING

from teecost.errors import HostError, Unavailable, last_lines
from teecost.files import digest
from teecost.hosts import linking
from teecost.hosts.job import Footprint
from teecost.study import PROJECT

if TYPE_CHECKING:
    from teecost.hosts.site import Site

TEMPLATE = PROJECT / "envs" / "gramine.manifest.template"
LAUNCH = Path(__file__).with_name("gramine_launch.sh").read_text()
# By mode, the commands that it needs. The first starts a program.
PROGRAMS = {
    "direct": ("gramine-direct", "gramine-manifest"),
    "sgx": ("gramine-sgx", "gramine-manifest", "gramine-sgx-sign", "gramine-sgx-gen-private-key"),
}
ENCRYPTOR = "gramine-sgx-pf-crypt"
# Of an encrypted mount. It is public, since the files hold no secret.
KEY = b"teecost measures"
MIB = 1 << 20
# Gramine's own memory, a small program and its libraries.
RUNTIME = 128 * MIB
# As on Linux, so that neither a deep call nor malloc behaves otherwise than in the baseline.
STACK, ARENA = 8 * MIB, 64 * MIB
# A slot for a thread is cheap, so there are enough for most cases to agree on their number.
SLOT, FEWEST_SLOTS, GRAMINE_THREADS = MIB, 16, 4
SIGNING_SECONDS = 1800

# Only a manifest can ask where Gramine's patched C library is. A build may have none.
ASK_RUNTIME = """libos.entrypoint = "/"
fs.mounts = []
loader.env.RUNTIME = "{{ gramine.runtimedir() }}"
"""
# The time tells two builds of one version apart.
IDENTIFY = """{launcher} --version
stat -L -c %Y "$(command -v {launcher})"
runtime=$(gramine-manifest -c {ask} | sed -n 's/^\\(.*\\.\\)*RUNTIME = "\\(.*\\)"$/\\2/p')
if [ -e "$runtime/libc.so.6" ]; then echo "$runtime"; else echo none; fi
"""

# The folder appears whole or not at all.
BUILD = """set -e
[ ! -d {folder} ] || exit 0
partial={folder}.partial-$$
trap 'rm -rf "$partial"' EXIT; trap 'exit 1' HUP INT TERM PIPE
rm -rf "$partial"; mkdir -p "$partial/evidence"; cd "$partial"
printf %s {template} >template
printf %s {launch} >launch
gramine-manifest {defines} template job.manifest
cp job.manifest evidence/enclave_manifest
printf %s {version} >evidence/gramine
{sign}
cd /; mv -T "$partial" {folder} 2>/dev/null || [ -d {folder} ]
"""
# The key signs nothing else, so it is not kept. The measurement is at byte 960 of the signature
# (SIGSTRUCT in Intel's manual).
SIGN = """gramine-sgx-gen-private-key key.pem
gramine-sgx-sign --key key.pem --manifest job.manifest --output job.manifest.sgx
rm key.pem
od -An -v -tx1 -j960 -N32 job.sig >digits; tr -d ' \\n' <digits >evidence/signed_measurement
cp job.manifest.sgx evidence/enclave_manifest
echo {size} >evidence/enclave_bytes"""
# An encrypted file holds its own path, so it is written where it will be opened and then moved.
ENCRYPT = """[ ! -d {stored} ] || exit 0
rm -rf {folder}; printf %s {key} >{stored}.key
{encryptor} encrypt --wrap-key {stored}.key --input {template} --output {folder} >&2
rm {stored}.key; mv -T {folder} {stored}
"""


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _escaped(path: str) -> str:
    """For a TOML string. What is left has no white space and no =, so lists can be split."""
    return re.sub(r"[^A-Za-z0-9/._-]", lambda found: f"\\U{ord(found[0]):08X}", path)


@dataclass(frozen=True)
class Enclave:
    footprint: Footprint

    @property
    def slots(self) -> int:
        return max(FEWEST_SLOTS, _power_of_two(self.footprint.threads)) + GRAMINE_THREADS

    @property
    def used(self) -> int:
        """In bytes, with an eighth more for the gaps between mappings."""
        own = self.footprint
        reserved = own.threads * (STACK + ARENA) if own.reserved is None else own.reserved
        return RUNTIME + self.slots * SLOT + reserved + own.memory * 9 // 8

    @property
    def size(self) -> int:
        return _power_of_two(self.used)

    @property
    def epc(self) -> int:
        """The protected memory that it takes. A static enclave has all its pages, used or not."""
        return self.used if self.footprint.growing else self.size

    def values(self, files: dict[str, str]) -> dict[str, object]:
        """Give the template's values. `files` has each trusted file by its path inside."""
        own, data = self.footprint, self.footprint.data
        return {
            "files": " ".join(f"{_escaped(k)}={_escaped(v)}" for k, v in sorted(files.items())),
            "inputs": " ".join(sorted({_escaped(normpath(one)) for one in own.inputs})),
            "data": _escaped(data.folder) if data else "",
            "key": KEY.hex() if data and data.encrypted else "",
            "size": f"{self.size // MIB}M",
            "stack": f"{STACK // MIB}M",
            "threads": self.slots,
            "growing": str(own.growing).lower(),
            "outside": str(own.outside > 0).lower(),
        }


@dataclass(frozen=True)
class Installation:
    version: str
    installed: str
    # The folder of its patched C library, or nothing.
    runtime: str


def _require(site: "Site", programs: Iterable[str]) -> None:
    script = f'for one in {join(programs)}; do command -v $one >/dev/null || echo "$one"; done'
    if lacking := site.host.run(script).split():
        raise Unavailable(
            f"host {site.name} has no Gramine ({lacking[0]} is not found). For the steps that "
            f"install it, run: teecost provision {site.name}"
        )


def find(site: "Site", mode: str) -> Installation:
    def look() -> Installation:
        _require(site, PROGRAMS[mode])
        script = IDENTIFY.format(launcher=PROGRAMS[mode][0], ask=quote(ASK_RUNTIME))
        *_, version, installed, runtime = site.host.run(script).splitlines()
        version = version.removeprefix("Gramine ").partition(" (")[0]
        return Installation(version, installed, "" if runtime == "none" else runtime)

    return site.once(("gramine", mode), look)


def _trusted(site: "Site", programs: Iterable[str], footprint: Footprint) -> dict[str, str]:
    """Give the programs at their own paths, and all their libraries in one folder."""
    named = {"/teecost/inside": f"{site.programs}/teecost-inside"}
    named |= {normpath(path): path for path in programs}
    shown = tuple(
        f"{one}/" for one in (*footprint.inputs, footprint.data and footprint.data.folder)
    )
    files: dict[str, str] = {}
    for inside, path in named.items():
        linked = linking.inspect(site, path)
        files |= {} if inside.startswith(shown) else {inside: linked.file}
        files |= {f"/teecost/lib/{basename(one)}": normpath(one) for one in linked.libraries}
    return files


def build(site: "Site", mode: str, enclave: Enclave, programs: Sequence[str]) -> str:
    """Give the host's folder with the application `job`, its `launch`, and `evidence` of both."""
    gramine, template = find(site, mode), TEMPLATE.read_text(encoding="utf-8")
    files = _trusted(site, programs, enclave.footprint)
    values = enclave.values(files) | {"mode": mode, "runtime": _escaped(gramine.runtime)}
    defines = [f"-D{name}={value}" for name, value in values.items()]
    summing = f"sha256sum {join(files.values())}"
    sums = site.once(summing, lambda: site.host.run(summing, SIGNING_SECONDS))
    content = digest([BUILD, SIGN, LAUNCH, template, defines, sums, vars(gramine)])
    folder = f"{site.host.workdir}/enclave-{content[:12]}"

    def make() -> str:
        script = BUILD.format(
            folder=quote(folder),
            template=quote(template),
            launch=quote(LAUNCH),
            defines=join(defines),
            version=quote(gramine.version),
            sign=SIGN.format(size=enclave.size) if mode == "sgx" else "",
        )
        done = site.host.execute(script, SIGNING_SECONDS)
        if done.status != 0:
            what = "sign the enclave" if mode == "sgx" else "render the manifest"
            raise HostError(
                f"host {site.name}: Gramine {gramine.version} could not {what}: "
                f"{last_lines(done.stderr)}. The manifest is written for Gramine 1.9."
            )
        for path in (folder, *programs):
            site.host.watched.add(path)
        return folder

    return site.once(folder, make)


def require_encryptor(site: "Site") -> None:
    site.once(ENCRYPTOR, lambda: _require(site, [ENCRYPTOR]))


def encrypt(site: "Site", template: str, folder: str, limit: int) -> str:
    """Give an encrypted copy of `template`, whose files open only once they are in `folder`."""
    require_encryptor(site)
    stored = f"{folder}.template"
    script = ENCRYPT.format(
        encryptor=ENCRYPTOR,
        key=quote(KEY.decode()),
        template=quote(template),
        folder=quote(folder),
        stored=quote(stored),
    )
    site.host.run(script, limit)
    return stored
