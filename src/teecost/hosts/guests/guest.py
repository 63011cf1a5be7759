"""One guest's QEMU on the bare-metal host: started, confirmed, paused and ended."""

import re
from contextlib import suppress
from dataclasses import asdict
from shlex import join, quote
from typing import Any

from teecost.config.model import GuestSpec
from teecost.errors import HostError, duration, last_lines, say
from teecost.hosts.cpu_list import ranges
from teecost.hosts.guests import checks, disk, qemu, qmp, seed
from teecost.hosts.guests.placement import place
from teecost.hosts.guests.topology import topology
from teecost.hosts.site import Site

BOOT_SECONDS = 600
# The supervisor's longest. The keeper ends QEMU long before, if the controller dies.
LIFE_SECONDS = 365 * 86400
LEAST_GRACE = 2
# A terminal's escape sequences, and all control characters but the line's end.
CONTROLS = re.compile(rb"\x1b\[[0-?]*[@-~]|[\x00-\x09\x0b-\x1f]")
SMALL_PAGES = ("--ssbd", "off", "--report", "/dev/null", "--small-pages", "--")
HUGE_KIB = (
    r"sed -n 's/^\(AnonHugePages\|ShmemPmdMapped\): *\([0-9]*\).*/\2/p' /proc/%d/smaps_rollup"
)
AVAILABLE = r"sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo"


class Guest:
    def __init__(self, metal: Site, name: str, spec: GuestSpec) -> None:
        """Raises if the host cannot launch it. Starts nothing."""
        self.metal, self.name, self.spec = metal, name, spec
        platform, layout = checks.platform(metal, spec), topology(metal)
        # Read once, before any of our guests takes its share.
        available = metal.once("available", lambda: int(metal.host.run(AVAILABLE)) << 10)
        self.placement = place(layout, spec, available)
        self.image = disk.image(metal, spec)
        self.folder = disk.folder_of(metal, name, self.image)
        # With one node there is nothing to choose, and binding needs a QEMU built for it.
        nodes = self.placement.nodes if len(layout.memory) > 1 else []
        self.command = [
            *("taskset", "-c", ranges(self.placement.cpus)),
            *([] if spec.huge_pages else [f"{metal.programs}/teecost-launch", *SMALL_PAGES]),
            *qemu.command(spec, platform, nodes),
        ]
        self._firmware = platform.firmware
        self._vhost = bool(platform.vhost_helper) if spec.bridge else None
        self._version = metal.host.run(f"{quote(platform.qemu)} --version").partition("\n")[0]
        # The supervisor's folder, while QEMU is meant to be there.
        self._run: str | None = None
        self.paused = False
        # Of the latest boot.
        self.port = 0
        self.booted = ""
        self.sev: dict[str, Any] = {}
        self._huge_page_bytes = 0

    @property
    def up(self) -> bool:
        return self._run is not None

    def alive(self) -> bool:
        runs = self.metal.runs
        return self._run is not None and runs.host.execute(runs.running(self._run)).status == 0

    def record(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "qemu": self._version,
            "query_sev": self.sev,
            "vhost": self._vhost,
            "huge_page_bytes": self._huge_page_bytes,
            "pinning": asdict(self.placement),
            "image_sha256": self.image.sha256,
            "host": self.metal.record,
        }

    def _launch(self) -> str:
        # A controller that has lost its connection may come back for as long as its patience.
        spec = self.spec.metal
        grace = max(LEAST_GRACE, round(spec.patience) if spec.ssh else 0)
        keeper = [
            *(f"{self.metal.programs}/teecost-guest", "keep", f"--name={self.name}"),
            *(f"--port={seed.BOOT_PORT}", f"--owner={self.metal.owner}", f"--grace={grace}"),
        ]
        self.metal.lock.ensure()
        self.metal.host.run(f"cd {quote(self.folder)}; rm -f booted qmp console.log")
        run = self._run = self.metal.runs.new()
        self.metal.runs.start(
            run,
            f'cd {quote(self.folder)} || exit\nulimit -l "$(ulimit -H -l)"\n'
            f"exec {join([*keeper, '--', *self.command])}\n",
            LIFE_SECONDS,
        )
        return run

    def _await_packet(self, run: str) -> str:
        metal, booted = self.metal, quote(f"{self.folder}/booted")
        waited = metal.host.execute(
            f"end=$(($(date +%s) + {BOOT_SECONDS}))\nuntil cat {booted} 2>/dev/null; do\n"
            f"    {metal.runs.running(run)} || exit 1\n"
            '    [ "$(date +%s)" -lt $end ] || exit 2\n    sleep 0.5\ndone',
            BOOT_SECONDS + 60,
        )
        if waited.status == 0:
            return waited.stdout.decode()
        log = f"{self.folder}/console.log"
        tail = metal.host.execute(f"tail -c 2000 {quote(log)}").stdout
        console = f"Its console ({log}) ends: {last_lines(CONTROLS.sub(b'', tail))}"
        if waited.status == 2:
            raise HostError(
                f"it did not finish booting within {duration(BOOT_SECONDS)}. The image needs "
                f"UEFI, cloud-init and bash. {console}"
            )
        done = metal.runs.collect(run, 0)
        if done and done.usage["exit_status"]:
            raise HostError(f"QEMU failed: {qemu.cause(done.files['stderr'])}")
        raise HostError(f"it stopped while booting. {console}")

    def _confirm(self) -> None:
        self.sev, threads, network = self._ask("query-sev", "query-cpus-fast", qmp.NETWORK)
        if found := qmp.objection(self.spec.kind, self.sev):
            raise HostError(f"{found}. Check the QEMU that `qemu:` names.")
        self.port = qmp.ssh_port(network)
        held = self.metal.host.execute(HUGE_KIB % threads[0]["thread-id"]).stdout.split()
        self._huge_page_bytes = sum(map(int, held)) << 10
        self.metal.host.run(
            "\n".join(
                f"taskset -p -c {self.placement.vcpus[one['cpu-index']]} {one['thread-id']:d}"
                for one in threads
            )
        )

    def _ask(self, *requests: str | dict[str, Any]) -> list[Any]:
        return qmp.ask(self.metal, self.folder, *requests)

    def boot(self) -> None:
        say(f"guest {self.name}: booting")
        try:
            self.keys = disk.furnish(self.metal, self.name, self.spec, self.image, self._firmware)
            self.booted = self._await_packet(self._launch())
            self._confirm()
        except HostError as error:
            with suppress(HostError):
                self.end()
            raise type(error)(f"guest {self.name} on host {self.metal.name}: {error}") from None

    def pause(self, paused: bool) -> None:
        self._ask("stop" if paused else "cont")
        self.paused = paused

    def end(self, wait: float = 0) -> None:
        """Gives it `wait` seconds to power off by itself."""
        if run := self._run:
            if wait:
                self.metal.runs.any_ends([run], wait)
            self.metal.runs.collect(run, 0, stop=True)
            self.metal.runs.release(run)
        self._run, self.paused = None, False
