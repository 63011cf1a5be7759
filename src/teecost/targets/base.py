"""The contract of a kind of target: a way to launch a command, and to confirm that launch.

A new kind needs a `kind` and two methods: `wrap` and `objection`. All others have defaults.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from teecost.config.model import TargetSpec
from teecost.hosts.job import BEGAN, Footprint, Job, Server

if TYPE_CHECKING:
    from teecost.hosts.site import Site

# What a host showed about the way a command ran, by the name of the file that held it.
Evidence = dict[str, str]
# The objections also get this field of the supervisor's usage as evidence.
HUGE_PAGE_BYTES = "huge_page_bytes"
# Where an enclave has a database's files: on the host's disk, in the clear or encrypted by
# Gramine; or in memory.
CLEAR, ENCRYPTED, TMPFS = "clear", "encrypted", "tmpfs"


def with_usage(evidence: Evidence, usage: dict[str, Any]) -> Evidence:
    """Add the supervisor's count of huge pages to a run's evidence."""
    return evidence | {HUGE_PAGE_BYTES: str(usage.get(HUGE_PAGE_BYTES, 0))}


@dataclass(frozen=True)
class Finding:
    """A line of `teecost doctor`. With a `fix` it is a warning, or a failure if `fatal`."""

    text: str
    fix: str = ""
    fatal: bool = False


@dataclass(frozen=True)
class Door:
    """The way into an isolated target, as two addresses of the form that `teecost proxy` takes."""

    # Where a server listens inside, and where the host reaches it.
    listen: str
    connect: str


class Target(ABC):
    kind: str
    # For a mechanism, the kinds of TEE whose cost it is a part of.
    part_of: tuple[str, ...] = ()
    # For a mechanism, the start of a sentence that says what it does.
    effect = ""
    # What a target of this kind cannot do, to follow "It cannot".
    cannot = "hide data from the machine's owner: it is no TEE"
    # The aspects in which this kind cannot be like its baseline, each with a phrase that says how.
    forced: Mapping[str, str] = {}
    # Whether it has no effect on some workloads. A `baseline_objection` then skips the case.
    depends_on_workload = False
    # Whether it has neither the host's network nor its files, only `doors`.
    isolated = False
    # The seconds that the launch itself may add to a job's time limit.
    launch_seconds = 0
    # Whether it starts a program in a library OS, which shows it only what its job declares.
    library_os = False
    # The file of evidence that appears when the launch is over and the command itself starts.
    began = BEGAN
    # CLEAR, ENCRYPTED or TMPFS for an enclave. A database's case holds it, so both sides know it.
    storage = ""
    # The keys that a config may give under the target's `enclave:`.
    enclave_keys: tuple[str, ...] = ()

    @property
    def is_tee(self) -> bool:
        return self.kind in ("sev", "sev-es", "sev-snp", "tdx", "sgx", "nitro")

    @property
    def is_enclave(self) -> bool:
        """Whether it runs one program, without the host's disks and tools."""
        return self.isolated or self.library_os

    @property
    def needs_own_job(self) -> bool:
        """Whether it needs another job than a plain target on the same host does."""
        return self.is_enclave

    def configured(self, spec: TargetSpec) -> "Target":
        """Return the target with the settings that the config gives it."""
        return self

    def mismatch(self, tee: dict[str, Any]) -> str | None:
        """If the detected TEE is not this kind, describe it. Otherwise return None."""
        return None

    def findings(self, site: "Site") -> list[Finding]:
        """List the lines that `teecost doctor` prints for this kind on this host."""
        return []

    def doors(self, site: "Site", port: int, instances: int = 1) -> list[Door]:
        """List the way into each instance of an isolated target. All have the same `listen`."""
        return []

    def serve(
        self, site: "Site", address: str, port: int, make: Callable[[str, int], Server]
    ) -> Server:
        """Give a server on this target that clients reach at the host's `address` and `port`.

        `make` gets the address and the port on which the program itself has to listen.
        """
        return make(address, port)

    def relay(self, site: "Site", address: str, port: int) -> list[list[str]]:
        """Give the commands of the proxies that this target puts before a server at `address`.

        They take one port each, from `port` upwards, and lead to the next on the loopback.
        """
        return []

    def require_room(self, site: "Site", footprint: Footprint) -> None:  # noqa: B027
        """Raise `Unavailable` if a program with this footprint cannot fit. Builds nothing."""

    def rehearse(self, site: "Site", job: Job) -> None:  # noqa: B027
        """Raise `Unavailable` if something other than its size keeps the job from running."""

    def confine(self, site: "Site", job: Job) -> list[str]:
        """Give the words that come before this job's launch on both sides, to keep them alike."""
        return []

    def stored(self, site: "Site", template: str, folder: str, limit: int) -> str:
        """Return the host's copy of `template` from which `folder` is restored."""
        return template

    def cautions(self, evidence: Evidence, host: dict[str, str]) -> list[str]:
        """Say what a reader has to know about a run with this evidence and host record."""
        return []

    def trial(self, programs: str) -> Job:
        """Return a job that does nothing, with which `teecost doctor` tries a launch."""
        return Job(["true"])

    def baseline_trial(self, programs: str) -> Job | None:
        """Give the job that shows whether a host can be this kind's baseline, if it needs one."""
        return None

    def prepare(self, site: "Site", job: Job) -> "Target":
        """Build what the job needs, such as an enclave, and return the target that launches it.

        Raise `Unavailable` if the job cannot run on that host.
        """
        return self

    @abstractmethod
    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        """Return a command that runs `command` on this kind of target.

        `programs` is the host's folder of native programs. Each file that the returned command
        writes into the folder `evidence` goes into the run's manifest.
        """

    @abstractmethod
    def objection(self, evidence: Evidence) -> str | None:
        """If the evidence shows that a run was not on this kind, say why. Otherwise return None."""

    def baseline_objection(self, evidence: Evidence) -> str | None:
        """If a run with this evidence cannot be this kind's baseline, say why."""
        return None
