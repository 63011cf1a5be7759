"""A config that has passed every check."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from teecost.config.syntax import Document

Scale = Literal["smoke", "quick", "paper"]
SCALES: tuple[Scale, ...] = ("smoke", "quick", "paper")
# A campaign may also be at `night`: the cases of `paper`, as `Experiment.shorten` leaves them.
CampaignScale = Scale | Literal["night"]
CAMPAIGN_SCALES: tuple[CampaignScale, ...] = ("smoke", "quick", "night", "paper")
LONG_SCALES = ("night", "paper")
DEFAULT_PAIRS = {"smoke": 6, "quick": 6, "night": 6, "paper": 10}
# With fewer, no table or figure shows a ratio.
MIN_PAIRS = 6
# From so many replicates on, an interval is over those, and so tells the TEE from the machine.
MIN_REPLICATES = 3
# Ends the name of a comparison that has no target.
ALONE = "-alone"


def sizes_of(scale: CampaignScale) -> Scale:
    """Give the scale whose data sizes a campaign has. Experiments are asked for no other."""
    return "paper" if scale == "night" else scale


@dataclass(frozen=True)
class HostSpec:
    name: str
    ssh: str | None = None
    ssh_config: str | None = None
    workdir: str | None = None
    path: tuple[str, ...] = ()
    address: str | None = None
    # Seconds to keep trying after a connection is lost.
    patience: float = 600
    # Set if teecost launches this host itself. `ssh` is then that of the machine under it.
    guest: "GuestSpec | None" = None
    # What an hour of it costs, in any currency.
    price: float = 0
    # Whether teecost may use sudo there to take attestation reports.
    attest_with_sudo: bool = False
    # Set if teecost rents this host. Its name then ends in its replicate's number, from 1.
    rented: "RentSpec | None" = None


@dataclass(frozen=True)
class RentSpec:
    cloud: str
    kind: str
    type: str
    location: str
    # The user has to give these four. Until then each is empty or zero.
    account: str
    ssh_from: str
    hours: float
    price: float
    replicates: int
    disk_gib: int


@dataclass(frozen=True)
class GuestSpec:
    metal: HostSpec
    kind: str
    size: str
    vcpus: int
    memory: int
    # Paths are on the bare-metal host.
    image: str
    # Tells the guests of one size apart. The baseline has 0.
    number: int = 0
    disk: int = 200 << 30
    kernel: str | None = None
    initrd: str | None = None
    append: str | None = None
    firmware: str | None = None
    firmware_variables: str | None = None
    qemu: str | None = None
    cpu: str | None = None
    emulated: bool = False
    # The host's bridge, and the guest's address there with its prefix length.
    bridge: tuple[str, str] | None = None
    # Whether the host may back its memory with huge pages, which SEV-SNP's private memory lacks.
    huge_pages: bool = True


@dataclass(frozen=True)
class EnclaveSpec:
    """The choices for an enclave. What is not set follows from each job."""

    vcpus: int | None = None
    memory: int | None = None
    debug: bool = False
    # The host's folder with another kernel, for NITRO_CLI_BLOBS.
    blobs: str | None = None
    # Whether Gramine keeps a database's files on an encrypted mount.
    encrypted: bool = False
    # Whether a server in a Nitro enclave accepts VSOCK itself, in place of a proxy beside it.
    library: bool = False


@dataclass(frozen=True)
class TargetSpec:
    name: str
    kind: str
    host: HostSpec
    roles: tuple[tuple[str, HostSpec], ...] = ()
    # The user's reason to measure a host that does not show what its kind claims.
    override: str | None = None
    enclave: EnclaveSpec | None = None
    # Its place in the config's list of hosts, from 0.
    replicate: int = 0

    @property
    def hosts(self) -> dict[str, HostSpec]:
        """By role."""
        return {"server": self.host, **dict(self.roles)}


@dataclass(frozen=True)
class Comparison:
    target: TargetSpec
    baseline: TargetSpec
    # Whether it is the small control of `comparisons: auto`, which no paper's figure shows.
    control: bool = False
    # The differences between its sides that the user accepts.
    allow_unlike: tuple[str, ...] = ()
    # How many comparisons of this name there are, each on machines of its own.
    replicates: int = 1

    @property
    def is_alone(self) -> bool:
        """Whether it is the baseline without a target, which only `comparisons: auto` makes."""
        return self.target == self.baseline

    @property
    def name(self) -> str:
        return self.target.name + (ALONE if self.is_alone else f"-vs-{self.baseline.name}")

    @property
    def hosts(self) -> set[HostSpec]:
        return {*self.target.hosts.values(), *self.baseline.hosts.values()}

    @property
    def guests(self) -> list[HostSpec]:
        """Those that have to be launched for it."""
        return list(dict.fromkeys(t.host for t in (self.baseline, self.target) if t.host.guest))


@dataclass(frozen=True)
class Precision:
    """Add pairs until each ratio is known to ± `percent`, or runs have taken `budget` seconds."""

    percent: float
    budget: float


@dataclass(frozen=True)
class Config:
    campaign: str
    scale: CampaignScale
    comparisons: tuple[Comparison, ...]
    # The experiments to run, each with the number of pairs for every case.
    experiments: dict[str, int]
    authors_data: str | None = None
    precision: dict[str, Precision] = field(default_factory=dict)
    # By experiment, the values of its own keys.
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By the name of a size of guest, its experiments, if not all.
    by_size: dict[str, frozenset[str]] = field(default_factory=dict)
    # The papers to draw.
    papers: tuple[str, ...] = ()
    # By experiment, the values that the config gives for parameters of its grid.
    grids: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    # The config's files, and all files and folders that they name.
    files: tuple[Path, ...] = field(default=(), compare=False)
    # Whether an export has the user's own commands, and the names that it may keep.
    export_commands: bool = False
    export_keep: tuple[str, ...] = ()
    # Also those that no comparison uses.
    hosts: tuple[HostSpec, ...] = ()
    # Of `files`, those that the user's own workloads read.
    workload_files: tuple[Path, ...] = field(default=(), compare=False)
    # What it was made of, from the lowest priority to the highest.
    documents: tuple[Document, ...] = field(default=(), compare=False)
    # For each of the user's own workloads, its cases when the workflow last took up this config.
    own_cases: dict[str, list[str]] = field(default_factory=dict, compare=False)
    # In ms, the p99 within which a side's capacity is taken.
    latency_limit: float = math.inf
    # Only with `comparisons: auto`: by experiment, the kinds of target that it is paired with,
    # each with whether it takes all of the experiment's usual cases.
    pairings: dict[str, dict[str, bool]] | None = None
    # The experiments that the user asked for, which are measured whole and in any case.
    asked: frozenset[str] = frozenset()
    # By the name of a comparison of `auto`, why its host cannot show its mechanism.
    unavailable: dict[str, str] = field(default_factory=dict)

    @property
    def rent(self) -> RentSpec | None:
        return next((host.rented for host in self.hosts if host.rented), None)

    def weights(self, experiment: str) -> dict[str, float]:
        """Give each query's share of the calls, if the experiment has `weights`."""
        given = self.settings.get(experiment, {}).get("weights", {})
        calls = sum(map(float, given.values()))
        return {query: float(weight) / calls for query, weight in given.items()}

    def comparisons_of(self, experiment: str) -> list[Comparison]:
        if self.pairings is not None:
            return self._chosen_for(experiment, self.pairings.get(experiment, {}))
        return [
            one
            for one in self.comparisons
            if not (guest := one.target.host.guest)
            or experiment in self.by_size.get(guest.size, [experiment])
        ]

    def _chosen_for(self, experiment: str, kinds: dict[str, bool]) -> list[Comparison]:
        alone = [one for one in self.comparisons if one.is_alone]
        paired = [one for one in self.comparisons if one.target.kind in kinds and not one.is_alone]
        possible = [one for one in paired if one.name not in self.unavailable]
        if mechanisms := [one.target.kind for one in possible if not one.control]:
            return possible if any(map(kinds.get, mechanisms)) else possible + alone
        # A mechanism that was asked for measures its baseline alone, and says why.
        return [one for one in paired if not one.control][: experiment in self.asked] or alone
