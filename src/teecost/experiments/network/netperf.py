"""Latency and throughput between two hosts of one kind: Qiu et al., section 5.4.

The papers name no duration, so `paper` has the tools' defaults. Between hosts the smaller scales
run netperf and iperf3 for 1 s; over the loopback they run a fixed count.

netperf cannot run on a host whose only IPv4 address is 127.0.0.1, such as an offline container. It
is skipped there; `sudo ip address add 127.0.0.2/8 dev lo` lets it run.
"""

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun, Unavailable
from teecost.experiments.base import Case, Hosts, Sample
from teecost.experiments.network import links
from teecost.experiments.tools import netperf
from teecost.hosts.job import SERVER, Job, Server, listening
from teecost.hosts.packages import require
from teecost.hosts.secret import PLACEHOLDER, Secret
from teecost.study import Study

PORT, DATA_PORT = 25865, 25866
# netperf takes whole seconds, so shorter runs go by a count.
COUNTS = {
    "smoke": {"TCP_RR": {"round_trips": 500}, "TCP_STREAM": {"bytes": 20_000_000}},
    "quick": {"TCP_RR": {"round_trips": 10_000}, "TCP_STREAM": {"bytes": 600_000_000}},
}
# The paper names no duration, and ten seconds is netperf's own.
SECONDS = {"smoke": 1, "quick": 1, "paper": 10}
COLUMNS = "THROUGHPUT,THROUGHPUT_UNITS,PROTOCOL,ELAPSED_TIME,REMOTE_BYTES_RECVD"
LATENCIES = "MEAN_LATENCY,P50_LATENCY,P90_LATENCY,P99_LATENCY"
# Both ask the resolver with AI_ADDRCONFIG, which gives nothing where there is only 127.0.0.1.
RESOLVES = "! command -v getent || getent ahostsv4 127.0.0.1"


class Netperf(links.LinkExperiment):
    """The target wraps both ends: netperf on its own host, and netserver on the peer."""

    name = "netperf"

    def over(self, link: str, scale: Scale) -> list[Case]:
        # A count that suits the loopback would take minutes between regions.
        counted = scale != "paper" and link == links.LOOPBACK
        return [
            {"test": test, "link": link}
            | (COUNTS[scale][test] if counted else {"seconds": SECONDS[scale]})
            for test in ("TCP_RR", "TCP_STREAM")
        ]

    def links_of(self, comparison: Comparison) -> list[str]:
        return links.peer_links(comparison)

    def rough_seconds(self, case: Case) -> float:
        return 0.2 + float(case.get("seconds", 0))

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"netperf"}, links.peer_role(case["link"]): {"netperf"}}

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        role = links.peer_role(case["link"])
        home, peer = hosts(SERVER), hosts(role)
        address = links.address(case["link"], role, peer, home)
        client = require(home, "netperf", "netperf", "-V")
        server = require(peer, "netperf", "netserver", "-V")
        if case["link"] == links.LOOPBACK and home.host.execute(RESOLVES).status:
            raise Unavailable(
                f"netperf does not work on host {home.name}, whose only IPv4 address is 127.0.0.1. "
                "Give it another, as with: sudo ip address add 127.0.0.2/8 dev lo"
            )
        length = case.get("seconds") or -(case.get("round_trips") or case["bytes"])
        timing = case["test"] == "TCP_RR"
        shared, secret = ["-p", str(PORT), "-Z", PLACEHOLDER], Secret()
        command = [
            *(client.path, "-H", address, *shared, "-t", case["test"], "-l", str(length)),
            *(["-j"] if timing else []),
            # Without this second -H, the peer's data socket listens on every interface.
            *("--", "-H", address, "-P", f",{DATA_PORT}"),
            *("-k", f"{COLUMNS},{LATENCIES}" if timing else COLUMNS),
        ]
        return Job(
            secret.given(home, command),
            tools=client.identity | server.identity,
            services={
                role: Server(
                    secret.given(peer, [server.path, "-D", "-f", "-N", "-L", address, *shared]),
                    listening(PORT),
                    PORT,
                    more_ports=(DATA_PORT,),
                )
            },
        )

    def parse(self, stdout: str) -> list[Sample]:
        return netperf.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        report = netperf.read(stdout)
        if case["test"] == "TCP_RR" and len(self.parse(stdout)) < 1 + len(LATENCIES.split(",")):
            raise BadRun("netperf printed no percentiles of the latency")
        # A request is one byte, so the peer's count of bytes is that of the round trips.
        for name, key, share in (
            ("seconds", "ELAPSED_TIME", 0.9),
            ("round_trips", "REMOTE_BYTES_RECVD", 1),
            ("bytes", "REMOTE_BYTES_RECVD", 1),
        ):
            if name in case and (done := netperf.number(report, key)) < share * case[name]:
                raise BadRun(f"netperf ended after {done:g} of {case[name]} {name}")
