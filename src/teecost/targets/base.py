"""What a kind of target has to supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable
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
    return evidence | {HUGE_PAGE_BYTES: str(usage.get(HUGE_PAGE_BYTES, 0))}


@dataclass(frozen=True)
class Finding:
    """A line of `teecost doctor`. With a `fix` it is a warning, or a failure if `fatal`."""

    text: str
    fix: str = ""
    fatal: bool = False


@dataclass(frozen=True)
class Door:
    """The way into an isolated target, as addresses such as `teecost proxy` takes."""

    # Where a server listens inside, and where the host reaches it.
    listen: str
    connect: str


class Target(ABC):
    kind: str
    # For a mechanism, the kinds of TEE whose cost it is a part of.
    part_of: tuple[str, ...] = ()
    # Whether a workload can leave it nothing to switch. `baseline_objection` is then no failure.
    depends_on_workload = False
    # It has neither the host's network nor its files, only `doors`.
    isolated = False
    # What the launch itself may add to a job's time limit.
    launch_seconds = 0
    # It starts a program in a library OS, which shows that program only what its job declares.
    library_os = False
    # The file of evidence that appears when the launch is over and the command itself starts.
    began = BEGAN
    # CLEAR, ENCRYPTED or TMPFS for an enclave. A database's case holds it, so both sides know it.
    storage = ""
    # The keys that a config may give under the target's `enclave:`.
    enclave_keys: tuple[str, ...] = ()

    @property
    def is_enclave(self) -> bool:
        """Whether it launches one program, and is no whole machine with its disks and programs."""
        return self.isolated or self.library_os

    @property
    def needs_own_job(self) -> bool:
        """Whether an experiment prepares another job for it than for a plain twin on its host."""
        return self.is_enclave

    def configured(self, spec: TargetSpec) -> "Target":
        """With the choices that a config makes for this target."""
        return self

    def mismatch(self, tee: dict[str, Any]) -> str | None:
        """What a host with this verdict shows in place of this kind, if it cannot stand for it."""
        return None

    def findings(self, site: "Site") -> list[Finding]:
        """What the host has, and lacks, for this kind in particular."""
        return []

    def doors(self, site: "Site", port: int, instances: int = 1) -> list[Door]:
        """Of an isolated target, one for each instance. All have the same `listen`."""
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
        """Raise `Unavailable` if more than its footprint keeps an `Experiment.rough_job` out."""

    def stored(self, site: "Site", template: str, folder: str, limit: int) -> str:
        """Give the host's folder from which `folder` is restored to the content of `template`."""
        return template

    def cautions(self, evidence: Evidence, host: dict[str, str]) -> list[str]:
        """Say what a reader has to know about a run with this evidence and host record."""
        return []

    def trial(self, programs: str) -> Job:
        """A job that does nothing, to see what a launch leaves."""
        return Job(["true"])

    def baseline_trial(self, programs: str) -> Job | None:
        """Give the job that shows whether a host can be this kind's baseline, if it needs one."""
        return None

    def prepare(self, site: "Site", job: Job) -> "Target":
        """Does all that is not measured, and gives the target that wraps this job there.

        Raises `Unavailable` if it cannot run the job on that host.
        """
        return self

    @abstractmethod
    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        """The command that runs `command` on this kind of target.

        `programs` is the host's folder of native programs. Each file that the result writes
        into the folder `evidence` goes into the manifest.
        """

    @abstractmethod
    def objection(self, evidence: Evidence) -> str | None:
        """Why a run with this evidence was not on this kind of target, if it was not."""

    def baseline_objection(self, evidence: Evidence) -> str | None:
        """Why a run with this evidence cannot be this kind's baseline, if it cannot."""
        return None
