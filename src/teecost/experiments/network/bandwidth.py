"""Throughput by streams, message size and enclaves: the Nitro paper's Figures 6 to 8, and 10.

The paper used a fork of iperf 3.9 with all streams in one thread. teecost-net has a thread for each
stream, and counts at the receiver. The paper's Figure 7 plots other runs than it describes; ours
has four streams, as described. Loopback TCP is a reference, and no estimate of VSOCK.
"""

from teecost.config.model import Comparison, Scale
from teecost.experiments.base import Case, Sample
from teecost.experiments.network import links, proxies
from teecost.experiments.network.netbench import Line, NetExperiment, steps

STREAMS = {"smoke": "1 4", "quick": "1 2 4 8 16", "paper": "1 2 4 5 6 7 8 16"}
SIZES = {
    "smoke": "64 1048576",
    "quick": " ".join(str(4**power) for power in range(3, 11)),
    "paper": " ".join(str(2**power) for power in range(6, 21)),
}
# Of one step.
MILLISECONDS = {
    "smoke": {"streams": 10, "bytes": 10, "enclaves": 10},
    "quick": {"streams": 40, "bytes": 40, "enclaves": 500},
    "paper": {"streams": 30_000, "bytes": 10_000, "enclaves": 60_000},
}
ENCLAVES = {"smoke": (1, 2), "quick": (1, 2, 3, 4), "paper": (1, 2, 3, 4)}
# What a sweep does not vary.
USUAL = {"streams": 4, "bytes": 64 << 10}


class Bandwidth(NetExperiment):
    name = "bandwidth"
    benchmark = "throughput"
    echoed = ("streams", "bytes", "direction")

    def over(self, link: str, scale: Scale) -> list[Case]:
        def case(sweep: str, listed: str, enclaves: int = 1) -> Case:
            varied = {"sweep": sweep, "steps": listed, "enclaves": enclaves}
            route = {"link": link, "hops": 0, "proxy": proxies.OURS}
            return varied | route | {"milliseconds": MILLISECONDS[scale][sweep]}

        if link != links.LOOPBACK:
            return [case("bytes", SIZES[scale])]
        several = [case("enclaves", "", count) for count in ENCLAVES[scale]]
        return [case("streams", STREAMS[scale]), case("bytes", SIZES[scale]), *several]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """Only Nitro has several enclaves. Their baseline is one server with as many streams."""
        cases, is_nitro = super().grid(scale, comparison), comparison.target.kind == "nitro"
        return [case for case in cases if is_nitro or case["sweep"] != "enclaves"]

    def sweep(self, case: Case) -> list[Case]:
        varied = [{case["sweep"]: step} for step in steps(case["steps"])] or [{}]
        return [
            USUAL | step | {"direction": direction, "milliseconds": case["milliseconds"]}
            for step in varied
            for direction in (("in",) if case["sweep"] == "bytes" else ("in", "out"))
        ]

    def rough_seconds(self, case: Case) -> float:
        return float(0.2 + len(self.sweep(case)) * (0.01 + case["milliseconds"] / 1000))

    def samples(self, line: Line) -> list[Sample]:
        labels = {name: line[name] for name in self.echoed}
        return [Sample("throughput", "Gbit/s", [line["gbit_per_second"]], labels)]
