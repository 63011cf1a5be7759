"""Round trips by reply size (the Nitro paper's Figure 9), and by the pause between them."""

from collections.abc import Mapping

from teecost.config.model import Comparison, Scale
from teecost.errors import Unavailable
from teecost.experiments.base import LIBRARY_OS, Case, Hosts, Sample
from teecost.experiments.machine import machine
from teecost.experiments.network import links, proxies
from teecost.experiments.network.netbench import Line, NetExperiment, steps
from teecost.hosts.job import SERVER, Job
from teecost.targets.proxied import PROXIED

SIZES = {
    "smoke": "64 1048576",
    "quick": "64 1024 16384 131072 1048576",
    "paper": " ".join(str(2**power) for power in range(6, 21)),
}
# The samples from which teecost-net gives a p99.9, the largest reply that gets as many, and the
# samples of the others.
TAIL_SAMPLES = 10_000
TAIL_BYTES = {"smoke": 0, "quick": 64, "paper": 1 << 20}
FEW_SAMPLES = {"smoke": 20, "quick": 100, "paper": TAIL_SAMPLES}
# The paper goes on for 10 s or a million round trips.
MILLISECONDS = {"smoke": 1, "quick": 1, "paper": 10_000}

PAUSES = {
    "smoke": "0 2000",
    "quick": "0 100 500 1000 2000",
    "paper": "0 20 50 100 200 300 500 750 1000 1500 2000",
}
PAUSED_SAMPLES = {"smoke": 10, "quick": 60, "paper": TAIL_SAMPLES}


class RoundTrip(NetExperiment):
    name = "roundtrip"
    optional: Mapping[str, str] = {"socat": "all but the direct route on one host"}
    benchmark = "latency"
    echoed: tuple[str, ...] = ("bytes",)

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"proxy": proxies.SOCAT, "steps": SIZES[scale], "tail_bytes": TAIL_BYTES[scale]}
        shared |= {"samples": FEW_SAMPLES[scale], "milliseconds": MILLISECONDS[scale]}
        hops = (0, 1) if link == links.LOOPBACK else (0,)
        return [{"link": link, "hops": count} | shared for count in hops]

    def sweep(self, case: Case) -> list[Case]:
        return [
            {"bytes": size, "milliseconds": case["milliseconds"]}
            | {"min_samples": TAIL_SAMPLES if size <= case["tail_bytes"] else case["samples"]}
            | {"warmups": case["samples"]}
            for size in steps(case["steps"])
        ]

    def rough_seconds(self, case: Case) -> float:
        seconds = (
            max(step["milliseconds"] / 1e3, step["min_samples"] * (3e-5 + step["bytes"] / 2e9))
            for step in self.sweep(case)
        )
        return float(0.2 + (1 + case["hops"]) * sum(seconds))

    def samples(self, line: Line) -> list[Sample]:
        labels = {name: line[name] for name in self.echoed}
        times, notes = line["microseconds"], {"round_trips": line["samples"]}
        return [
            Sample("latency", "µs", [times[name]], labels | {"statistic": name}, notes=notes)
            for name in ("p50", *(tail for tail in ("p99", "p99.9") if tail in times))
        ]


class WakeUp(RoundTrip):
    """If a path is slow because it falls asleep, a pause slows it and busy polling does not."""

    name = "wakeup"
    not_on = (*LIBRARY_OS, PROXIED)  # its polling proxies are a part of the case
    echoed = ("pause_us",)

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"proxy": proxies.OURS, "steps": PAUSES[scale], "samples": PAUSED_SAMPLES[scale]}
        return [
            {"link": link, "hops": hops, "busy_poll": busy} | shared
            for hops in ((0, 1) if link == links.LOOPBACK else (0,))
            for busy in (False, True)
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """Only Nitro gets the cases with a proxy, as a control. Polling, that takes a third CPU."""
        is_nitro = comparison.target.kind == "nitro"
        return [case for case in super().grid(scale, comparison) if is_nitro or not case["hops"]]

    def sweep(self, case: Case) -> list[Case]:
        count = case["samples"]
        shared = {"min_samples": count, "max_samples": count, "warmups": min(count // 4, 100)}
        return [
            {"pause_us": pause, "busy_poll": case["busy_poll"]} | shared
            for pause in steps(case["steps"])
        ]

    def rough_seconds(self, case: Case) -> float:
        return float(0.2 + case["samples"] * sum(1e-4 + us / 1e6 for us in steps(case["steps"])))

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        spinning = 1 + case["hops"] + (case["link"] == links.LOOPBACK)
        if case["busy_poll"] and (cpus := len(machine(hosts(SERVER)).cpus)) < spinning:
            raise Unavailable(
                f"busy polling takes a CPU for each of {spinning} programs, and host "
                f"{hosts(SERVER).name} has {cpus}. Use a larger host."
            )
        return super().prepare_roles(hosts, case)

    def samples(self, line: Line) -> list[Sample]:
        labels = {"pause_us": line["pause_us"]}
        paused = Sample("pause", "µs", [line["mean_pause_us"]], labels, fact=True)
        return [*super().samples(line), paused]
