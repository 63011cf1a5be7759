"""TCP and UDP throughput into a guest: Yan and Gopalan, section III-F.

UDP sends datagrams of 1400 bytes as fast as it can, so a high `loss` is usual.
"""

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import Case, Hosts, Sample
from teecost.experiments.network import links
from teecost.experiments.tools import iperf3
from teecost.hosts.job import CLIENT, SERVER, Job, Server, listening
from teecost.hosts.packages import require
from teecost.study import Study

PORT = 25201
# iperf3 takes whole seconds, so shorter runs go by a count.
BYTES = {
    "smoke": {"tcp": 30_000_000, "udp": 20_000_000},
    "quick": {"tcp": 1_000_000_000, "udp": 100_000_000},
}
# The paper names no duration, and ten seconds is iperf3's own.
SECONDS = {"quick": 1, "paper": 10}
# As fast as it can, where its default is 1 Mbit/s. Its default size varies with its version and
# the link; this one fits a cloud's MTU of 1460.
UDP = ["--udp", "--bandwidth", "0", "--length", "1400"]


class Iperf3(links.ClientExperiment):
    name = "iperf3"

    def over(self, link: str, scale: Scale) -> list[Case]:
        counted = scale == "smoke" or (scale == "quick" and link == links.LOOPBACK)
        return [
            {"protocol": protocol, "link": link}
            | ({"bytes": BYTES[scale][protocol]} if counted else {"seconds": SECONDS[scale]})
            for protocol in ("tcp", "udp")
        ]

    def rough_seconds(self, case: Case) -> float:
        return 0.2 + float(case.get("seconds", 0))

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"iperf3"}, CLIENT: {"iperf3"}}

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        address = links.address(case["link"], CLIENT, hosts(SERVER), hosts(CLIENT))
        server, client = (require(hosts(role), "iperf3", "iperf3") for role in (SERVER, CLIENT))
        shared = ["--port", str(PORT), "--interval", "0"]
        length = ["--time", case["seconds"]] if "seconds" in case else ["--bytes", case["bytes"]]
        serve = [server.path, "--server", "--bind", address, *shared]
        return Job(
            [
                *(client.path, "--client", address, *shared, "--json", *map(str, length)),
                *(UDP if case["protocol"] == "udp" else []),
            ],
            tools=server.identity | {f"client's {k}": v for k, v in client.identity.items()},
            role=CLIENT,
            services={SERVER: Server(serve, listening(PORT), PORT)},
        )

    def parse(self, stdout: str) -> list[Sample]:
        return iperf3.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        report = iperf3.read(stdout)
        if report.protocol != case["protocol"]:
            raise BadRun(f"iperf3 measured {report.protocol} in place of {case['protocol']}")
        if report.bytes_sent < iperf3.WHOLE * case.get("bytes", 0):
            raise BadRun(f"iperf3 sent {report.bytes_sent:.0f} of {case['bytes']} bytes")
