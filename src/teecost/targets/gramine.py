"""Sizes an enclave for our kernel, and has a host's Gramine render and sign it."""

import re
from dataclasses import dataclass
from shlex import join, quote
from typing import TYPE_CHECKING

from teecost.errors import HostError, Unavailable, last_lines
from teecost.files import digest
from teecost.hosts.job import Footprint
from teecost.study import PROJECT

if TYPE_CHECKING:
    from teecost.hosts.site import Site

TEMPLATE = PROJECT / "envs" / "kernel.manifest.template"
PROGRAMS = ("gramine-sgx", "gramine-manifest", "gramine-sgx-sign", "gramine-sgx-gen-private-key")
MIB = 1 << 20
# Gramine's own memory, the program and its libraries.
RUNTIME = 128 * MIB
# As on Linux, so that neither a deep call nor malloc behaves otherwise than in the baseline.
STACK, ARENA = 8 * MIB, 64 * MIB
# A slot for a thread is cheap, so there are enough for most cases to agree on their number.
SLOT, FEWEST_SLOTS, GRAMINE_THREADS = MIB, 16, 4
SIGNING_SECONDS = 1800

# No command of Gramine prints its version. The time tells two builds of one version apart.
IDENTIFY = """
python=$(sed -n '1s/^#! *//p' "$(command -v gramine-manifest)")
$python -c 'import graminelibos; print(graminelibos.__version__)' 2>/dev/null || echo unknown
stat -L -c %Y "$(command -v gramine-sgx)"
"""
# The folder appears whole or not at all. Its key signs nothing else, so it is not kept.
# The measurement is at byte 960 of the signature (SIGSTRUCT in Intel's manual).
SIGN = """set -e
[ ! -d {folder} ] || exit 0
partial={folder}.partial-$$
trap 'rm -rf "$partial"' EXIT; trap 'exit 1' HUP INT TERM PIPE
rm -rf "$partial"; mkdir -p "$partial/evidence"; cd "$partial"
printf %s {template} >template
gramine-sgx-gen-private-key key.pem
gramine-manifest {defines} template kernel.manifest
gramine-sgx-sign --key key.pem --manifest kernel.manifest --output kernel.manifest.sgx
rm key.pem
od -An -v -tx1 -j960 -N32 kernel.sig >digits; tr -d ' \\n' <digits >evidence/signed_measurement
cp kernel.manifest.sgx evidence/enclave_manifest
echo {size} >evidence/enclave_bytes
printf %s {version} >evidence/gramine
cd /; mv -T "$partial" {folder} 2>/dev/null || [ -d {folder} ]
"""


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _escaped(path: str) -> str:
    """For a TOML string. What is left has no white space, so a list of them can be split."""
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
        threads = self.slots * SLOT + self.footprint.threads * (STACK + ARENA)
        return RUNTIME + threads + self.footprint.memory * 9 // 8

    @property
    def size(self) -> int:
        return _power_of_two(self.used)

    @property
    def epc(self) -> int:
        """The protected memory that it takes. A static enclave has all its pages, used or not."""
        return self.used if self.footprint.growing else self.size

    def defines(self, bundle: str) -> list[str]:
        """The template's values, as options of gramine-manifest."""
        values = {
            "bundle": _escaped(bundle),
            "inputs": " ".join(
                sorted({_escaped(one.rstrip("/")) for one in self.footprint.inputs})
            ),
            "size": f"{self.size // MIB}M",
            "stack": f"{STACK // MIB}M",
            "threads": self.slots,
            "growing": str(self.footprint.growing).lower(),
            "outside": str(self.footprint.outside > 0).lower(),
        }
        return [f"-D{name}={value}" for name, value in values.items()]


@dataclass(frozen=True)
class Gramine:
    version: str
    installed: str


def find(site: "Site") -> Gramine:
    def look() -> Gramine:
        script = f'for one in {join(PROGRAMS)}; do command -v $one >/dev/null || echo "$one"; done'
        if lacking := site.host.run(script).split():
            raise Unavailable(
                f"host {site.name} has no Gramine ({lacking[0]} is not found). For the steps that "
                f"install it, run: teecost provision {site.name}"
            )
        *_, version, installed = site.host.run(IDENTIFY).splitlines()
        return Gramine(version, installed)

    return site.once("gramine", look)


def sign(site: "Site", enclave: Enclave) -> str:
    """The host's folder with the application `kernel`, and with `evidence` that describes it."""
    gramine, template = find(site), TEMPLATE.read_text(encoding="utf-8")
    # The bundle's name holds the hash of its files.
    defines = enclave.defines(site.programs.removesuffix("/bin"))
    content = digest([SIGN, template, defines, gramine.version, gramine.installed])
    folder = f"{site.host.workdir}/enclave-{content[:12]}"

    def make() -> str:
        script = SIGN.format(
            folder=quote(folder),
            template=quote(template),
            defines=join(defines),
            size=enclave.size,
            version=quote(gramine.version),
        )
        done = site.host.execute(script, SIGNING_SECONDS)
        if done.status != 0:
            raise HostError(
                f"host {site.name}: Gramine {gramine.version} could not sign the enclave: "
                f"{last_lines(done.stderr)}. The manifest is written for Gramine 1.9."
            )
        return folder

    return site.once(folder, make)
