"""Our way into an enclave beside HAProxy and socat, and our throughput tool beside iperf3.

    scripts/run python benchmarks/proxy.py [--rounds N] [PART...]

Every proxy has one thread. Each round measures every rival once, in random order. A ratio is over
the rounds, against the peer with the better mean. Unix sockets stand for VSOCK.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from contest import judge, run_rounds
from teecost.experiments.network import proxies
from teecost.hosts import native
from teecost.hosts.accepting import LIBRARY
from teecost.hosts.job import listening
from teecost.hosts.packages import Tool

HOST = "127.0.0.1"
REQUESTS, PIPELINE, CLIENTS = 90_000, 3, (10, 200, 1000)
SECONDS, BLOCK = 1, 128 << 10
# These are no peers. They show what the library brings, and what is left to win.
DIRECT, TWO_OF_OURS = "no proxy", "teecost twice"
PEERS = (proxies.HAPROXY, proxies.TUNED_SOCAT)
Load = Callable[[], float]


def tool(name: str) -> str:
    path = shutil.which(name) or shutil.which(
        name, path=f"/usr/sbin:{native.build(kernels=False)}/bin"
    )
    return path or sys.exit(f"{name} is not installed.")


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True, timeout=120)


@contextmanager
def running(command: list[str], ready: list[str], **variables: str) -> Iterator[int]:
    """Start a program, wait until the command `ready` succeeds, and give its process id."""
    quiet = subprocess.DEVNULL  # socat warns of each connection
    with subprocess.Popen(
        command, stdout=quiet, stderr=quiet, env=os.environ | variables
    ) as server:
        try:
            while subprocess.call(ready):
                if server.poll() is not None:
                    sys.exit(f"{command[0]} did not start.")
                time.sleep(0.02)
            yield server.pid
        finally:
            server.terminate()


def find_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def serve(stack: ExitStack, command: Callable[[int], list[str]]) -> int:
    """Start a server on a free port, and give the port."""
    port = find_port()
    stack.enter_context(running(command(port), listening(port)))
    return port


def hop(name: str, listen: str, connect: str) -> list[str]:
    program = tool("teecost-proxy" if name == proxies.OURS else name.split()[0])
    return proxies.Proxy(name, Tool(program, {})).command(listen, connect)


def put_before(stack: ExitStack, name: str, backend: str) -> tuple[int, int]:
    """Start a proxy before `backend`, and give its port and its process id."""
    port = find_port()
    command = hop(name, f"tcp:{HOST}:{port}", backend)
    return port, stack.enter_context(running(command, listening(port)))


def redis_server(port: int) -> list[str]:
    return [tool("redis-server"), "--bind", HOST, "--port", str(port), "--save", ""]


def iperf3_server(port: int) -> list[str]:
    return [tool("iperf3"), "-s", "-B", HOST, "-p", str(port)]


def our_server(port: int) -> list[str]:
    return [tool("teecost-net"), "serve", f"tcp:{HOST}:{port}"]


def sets(clients: int, port: int) -> float:
    """Thousands a second."""
    load = ("-t", "set", "-P", PIPELINE, "-c", clients, "-n", REQUESTS, "--csv")
    printed = output(tool("redis-benchmark"), "-h", HOST, "-p", port, *load)
    return float(printed.splitlines()[-1].split(",")[1].strip('"')) / 1e3


def iperf3(port: int) -> float:
    time.sleep(0.2)  # its server listens anew after each test
    printed = output(tool("iperf3"), "-c", HOST, "-p", port, "-t", SECONDS, "-l", BLOCK, "-J")
    return float(json.loads(printed)["end"]["sum_received"]["bits_per_second"]) / 1e9


def our_throughput(port: int) -> float:
    load = ("--milliseconds", 1000 * SECONDS, "--bytes", BLOCK)
    printed = output(tool("teecost-net"), "throughput", f"tcp:{HOST}:{port}", *load)
    return float(json.loads(printed)["gbit_per_second"])


def compare(
    title: str, rivals: dict[str, Load], rounds: int, least: float, most: float = 0
) -> bool:
    """Judge ours against the best of the peers."""
    values = run_rounds(rivals, rounds)
    means = {name: geometric_mean(own) for name, own in values.items()}
    best = max(means.keys() - {proxies.OURS, DIRECT, TWO_OF_OURS}, key=means.__getitem__)
    listed = ", ".join(f"{name} {mean:.1f}" for name, mean in means.items())
    return judge(f"{title}: {listed}; over {best}", values[best], values[proxies.OURS], least, most)


def path(rounds: int) -> bool:
    """Compare our proxy and library with two hops of each peer. Each path has its own server."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ExitStack() as stack:
        ports = {DIRECT: serve(stack, redis_server)}
        for number, name in enumerate((proxies.OURS, TWO_OF_OURS, *PEERS)):
            door, proxy = f"unix:{folder}/{number}", name.removesuffix(" twice")
            ready = ["test", "-S", f"{folder}/{number}"]
            if name == proxies.OURS:
                library = str(native.build(kernels=False) / "bin" / LIBRARY)
                variables = {"LD_PRELOAD": library, "TEECOST_ACCEPT": f"1={door}"}
                stack.enter_context(running(redis_server(1), ready, **variables))
            else:
                inner = hop(proxy, door, f"tcp:{HOST}:{serve(stack, redis_server)}")
                stack.enter_context(running(inner, ready))
            ports[name] = put_before(stack, proxy, door)[0]
        met = []
        for count in CLIENTS:
            rivals: dict[str, Load] = {n: partial(sets, count, port) for n, port in ports.items()}
            met.append(compare(f"k SET/s, {count} clients", rivals, rounds, 1.4))
        return all(met)


def read_cpu_seconds(process: int) -> float:
    files = Path(f"/proc/{process}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def messages_per_cpu(clients: int, port: int, process: int) -> float:
    """Give thousands a second of the proxy's CPU time. A request and its reply are two."""
    before = read_cpu_seconds(process)
    sets(clients, port)
    return 2 * REQUESTS / PIPELINE / (read_cpu_seconds(process) - before) / 1e3


def cpu(rounds: int) -> bool:
    """Compare what one TCP hop costs the proxy itself, whatever shares the CPUs with it."""
    with ExitStack() as stack:
        backend = f"tcp:{HOST}:{serve(stack, redis_server)}"
        hops = {name: put_before(stack, name, backend) for name in (proxies.OURS, proxies.HAPROXY)}
        met = []
        for count in CLIENTS:
            rivals: dict[str, Load] = {
                name: partial(messages_per_cpu, count, *one) for name, one in hops.items()
            }
            met.append(compare(f"k messages a CPU second, {count} clients", rivals, rounds, 1.5))
        return all(met)


def bulk(rounds: int) -> bool:
    with ExitStack() as stack:
        ports = {DIRECT: serve(stack, iperf3_server)}
        for name in (proxies.OURS, *PEERS):
            ports[name] = put_before(stack, name, f"tcp:{HOST}:{ports[DIRECT]}")[0]
        rivals: dict[str, Load] = {name: partial(iperf3, port) for name, port in ports.items()}
        return compare("Gbit/s of iperf3 through one hop", rivals, rounds, 1)


def throughput(rounds: int) -> bool:
    with ExitStack() as stack:
        rivals: dict[str, Load] = {
            proxies.OURS: partial(our_throughput, serve(stack, our_server)),
            "iperf3": partial(iperf3, serve(stack, iperf3_server)),
        }
        return compare("Gbit/s with no proxy", rivals, rounds, 0.95, 1.05)


def main() -> int:
    parts = {part.__name__: part for part in (path, cpu, bulk, throughput)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=20)
    given = parser.parse_args()
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()}. Choose from: {', '.join(parts)}")
    missed = [name for name in given.parts or parts if not parts[name](given.rounds)]
    print(f"missed: {', '.join(missed)}" if missed else "every target is met")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
