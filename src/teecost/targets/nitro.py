"""A command in AWS Nitro Enclaves, which are started for one run and reached over VSOCK."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from teecost.config.model import EnclaveSpec, TargetSpec
from teecost.errors import Unavailable, last_lines
from teecost.hosts import accepting
from teecost.hosts.addresses import LOOPBACK, tcp
from teecost.hosts.base import quote_path
from teecost.hosts.job import Footprint, Job, Server, beside
from teecost.targets import nitro_cli, nitro_image, nitro_pool
from teecost.targets.base import TMPFS, Door, Evidence, Finding, Target

if TYPE_CHECKING:
    from teecost.hosts.site import Site

DEVICE = "/dev/nitro_enclaves"
# nitro-cli's own wait for a boot, and ours for the agent after that.
BOOT_SECONDS, AGENT_SECONDS = 180, 60
# To boot, and to stream a database in at a rate far below any that the Nitro paper saw.
SECONDS_PER_GIB, STREAMING_SECONDS_PER_GIB = 10, 60


def _device_fault(site: "Site") -> Finding | None:
    # A host without the device gets this far only with an override, and then the launch decides.
    if (parent := site.tee["nitro_parent"]) is None:
        return None
    if not parent["device_usable"]:
        fix = "Join its group, and log in again: sudo usermod -aG ne $USER"
        return Finding(f"this user may not open {DEVICE}", fix, fatal=True)
    if parent["cpu_pool"] in (None, "(null)"):
        fix = f"Run: teecost provision {site.name}"
        return Finding("the allocator has set no CPUs aside", fix, fatal=True)
    return None


def _find_building_faults(site: "Site", blobs: str | None) -> list[Finding]:
    """Check what nitro-cli needs to build an image. Its own errors name neither."""
    found = []
    if (docker := site.host.execute("docker version --format '{{.Server.Version}}' 2>&1")).status:
        fix = "Run: sudo systemctl enable --now docker; sudo usermod -aG docker $USER; log in again"
        found.append(Finding(f"Docker does not answer: {last_lines(docker.stdout, 1)}", fix, True))
    folder = quote_path(blobs) if blobs else nitro_image.BLOBS
    lacking = site.host.run(
        f"for name in cmdline init nsm.ko linuxkit; do [ -r {folder}/$name ] || echo $name; done\n"
        f"[ -r {folder}/bzImage ] || [ -r {folder}/Image ] || echo 'the kernel'"
    )
    if lacking:
        fix = "Install aws-nitro-enclaves-cli-devel, or correct the enclave's `blobs:`."
        found.append(Finding(f"the blobs lack {', '.join(lacking.splitlines())}", fix, True))
    return found


def _with_own_cpus(command: list[str], threads: int) -> list[str]:
    """A kernel's --cpus names the parent's. The agent knows the enclave's."""
    if "--cpus=none" in command:
        return command
    kept = [word for word in command if not word.startswith("--cpus=")]
    return [*kept, "--cpus=enclave"] if threads > 1 else kept


class Nitro(Target):
    kind = "nitro"
    cannot = "store data durably, reach the network without a proxy, or hide data from AWS"
    forced: Mapping[str, str] = {
        "kernel": "an enclave boots a Linux of its own, by default 4.14",
        **dict.fromkeys(
            ("cpus", "affinity", "huge_pages"), "it has only its pool's CPUs and pages"
        ),
    }
    isolated = True
    storage = TMPFS
    enclave_keys = ("vcpus", "memory", "debug", "blobs", "inner_hop")

    def __init__(self, spec: EnclaveSpec | None = None) -> None:
        self._spec = spec or EnclaveSpec()

    def configured(self, spec: TargetSpec) -> Target:
        return Nitro(spec.enclave)

    def mismatch(self, tee: dict[str, Any]) -> str | None:
        if tee.get("nitro_parent"):
            return None
        return f"no {DEVICE}, which an EC2 instance has if it is launched with enclaves enabled"

    def findings(self, site: "Site") -> list[Finding]:
        try:
            found = [Finding(nitro_cli.version(site))]
        except Unavailable:
            return [Finding("there is no nitro-cli", f"Run: teecost provision {site.name}", True)]
        if fault := _device_fault(site):
            return [*found, fault]
        found += _find_building_faults(site, self._spec.blobs)
        if (small := nitro_pool.count_small_pages(site.host)) * 2 >= 1024:
            fix = "A large enclave may get too many regions. Restart the instance, so that the "
            fix += "allocator finds pages of 1 GiB."
            found.append(Finding(f"{2 * small:,} MiB of the pool are pages of 2 MiB", fix))
        if others := [str(one.get("EnclaveID")) for one in nitro_cli.running(site.host)]:
            fix = "They take from the same pool. teecost ends only those that it started."
            found.append(Finding(f"enclaves are running: {', '.join(others)}", fix))
        if self._spec.debug:
            fix = "Its memory is open to the parent. Take `debug:` away to measure."
            found.append(Finding("the enclave is in debug mode", fix))
        return found

    def doors(self, site: "Site", port: int, instances: int = 1) -> list[Door]:
        listen, cids = nitro_cli.address(None, port), nitro_cli.free_cids(site, instances)
        return [Door(listen, nitro_cli.address(cid, port)) for cid in cids]

    def serve(
        self, site: "Site", address: str, port: int, make: Callable[[str, int], Server]
    ) -> Server:
        """Put our proxy before VSOCK. Behind it is another, or the server with our library."""
        (door,), proxy = self.doors(site, port), f"{site.programs}/teecost-proxy"
        server = make(LOOPBACK, port + 1)
        if self._spec.library:
            command = accepting.preload(site, server.command, port + 1, door.listen)
        else:
            inner = [proxy, door.listen, tcp(LOOPBACK, port + 1)]
            command = ["/bin/sh", "-c", beside([inner], server.command)]
        outer = [proxy, tcp(address, port), door.connect]
        return replace(server, command=command, port=port, outside=(outer,))

    def _room(self, site: "Site", job: Job, files: int) -> nitro_pool.Room:
        """Size each of the job's enclaves, or raise `Unavailable` if they cannot be had."""
        if job.footprint and job.footprint.memory_node is not None:
            raise Unavailable("a Nitro enclave lies on one NUMA node, and cannot choose it.")
        nitro_cli.version(site)
        if fault := _device_fault(site):
            raise Unavailable(f"no enclave on host {site.name}: {fault.text}. {fault.fix}")
        parent = site.once("parent", lambda: nitro_pool.parent(site.host, site.record))
        each = nitro_pool.room(self._spec, parent, job, files)
        pool = site.once("allocator", lambda: nitro_pool.reserved(site.host))
        if not pool.holds(needed := each * job.instances):
            raise Unavailable(
                f"it needs {needed} for enclaves, and host {site.name} sets aside {pool}. "
                f"Run `teecost provision {site.name}`. Beyond that, raise {nitro_pool.ALLOCATOR} "
                "by hand, or use a larger instance."
            )
        return each

    def require_room(self, site: "Site", footprint: Footprint) -> None:
        self._room(site, Job([], footprint=footprint), 0)

    def rehearse(self, site: "Site", job: Job) -> None:
        self._room(site, job, nitro_pool.guess_files(job))

    def trial(self, programs: str) -> Job:
        return Job(["/bin/sh", "-c", ":"], programs=())

    def prepare(self, site: "Site", job: Job) -> Target:
        footprint = job.footprint
        if footprint is None and job.programs is None:
            raise Unavailable(
                "a Nitro enclave has neither the host's files nor its network, which this "
                "experiment needs. Compare it on a confidential VM."
            )
        cids = nitro_cli.free_cids(site, job.instances)
        files = nitro_image.contents(
            site, job.programs or (), footprint.inputs if footprint else ()
        )
        each = self._room(site, job, files.size)
        image = nitro_image.build(site, files, self._spec.blobs)
        return _Built(self._spec, job, image, f"{site.host.workdir}/enclaves", cids, each)

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        raise NotImplementedError("the target has no image until `prepare` has built one")

    def objection(self, evidence: Evidence) -> str | None:
        started = evidence.get("enclaves", "").count('"EnclaveID"')
        confirmed = [text for name, text in evidence.items() if name.partition(".")[0] == "nsm"]
        if not started or confirmed != ["present"] * started:
            return "the agent did not confirm that it ran in a Nitro enclave, with /dev/nsm"
        return None


class _Built(Nitro):
    def __init__(
        self,
        spec: EnclaveSpec,
        job: Job,
        image: str,
        ledger: str,
        cids: list[int],
        each: nitro_pool.Room,
    ) -> None:
        super().__init__(spec)
        self._footprint, self._image, self._ledger = job.footprint, image, ledger
        self._cids, self._each, self._embedded = cids, each, bool(job.embedded)
        self._data = job.footprint.data if job.footprint else None
        boot = BOOT_SECONDS + SECONDS_PER_GIB * each.mib // 1024
        boot += STREAMING_SECONDS_PER_GIB * (1 + (self._data.size >> 30)) if self._data else 0
        self.launch_seconds = AGENT_SECONDS + len(cids) * boot

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        if self._footprint and self._footprint.pinned:
            command = _with_own_cpus(command, self._footprint.threads)
        options = f"--cpu-count {self._each.cpus} --memory {self._each.mib}"
        options += " --debug-mode" if self._spec.debug else ""
        cids = " ".join(map(str, self._cids))
        agents = [nitro_cli.address(cid, nitro_cli.AGENT_PORT) for cid in self._cids]
        streams = ["--input"] if self._embedded else []
        if self._data and self._data.source:
            streams += ["--send", self._data.source, "--as", self._data.folder]
        return [
            *("/bin/sh", f"{self._image}/launch", self._ledger, evidence, cids, options),
            *(f"{programs}/teecost-agent", "call", *agents, "--evidence", evidence),
            *("--patience", str(AGENT_SECONDS), *streams, "--", *command),
        ]
