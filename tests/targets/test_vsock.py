"""Real VSOCK, within one emulated guest that has no device towards this machine.

CID 1 is the guest's own loopback. Its timings mean nothing, and none is looked at.
"""

import hashlib
import json
import random
import re
import subprocess
from shlex import join

import pytest

from support import initramfs
from teecost.experiments.network import proxies, redis
from teecost.hosts import native
from teecost.hosts.accepting import LIBRARY
from teecost.hosts.job import listening
from teecost.hosts.packages import Tool

pytestmark = pytest.mark.slow

# Many times a VSOCK socket's buffer of 256 KiB, and no multiple of any block.
VALUE = random.Random(8).randbytes(3_000_017)
NET, REDIS = "vsock:1:5000", redis.Endpoint("127.0.0.1", 6379)
# Each has this TCP port before its first hop, and this VSOCK port before its second.
PORTS = {proxies.OURS: 7001, proxies.SOCAT: 7002, proxies.TUNED_SOCAT: 7003}
TRIPS = "--check --warmups 1 --min-samples 5 --max-samples 5"
BENCHMARKS = {
    "short replies": f"latency {NET} {TRIPS} --bytes 64",
    "long replies": f"latency {NET} {TRIPS} --bytes 1048576",
    "long requests": f"latency {NET} {TRIPS} --request-bytes 1048576",
    "in": f"throughput {NET} --check --milliseconds 50 --streams 4 --bytes 1048576 --direction in",
    "out": f"throughput {NET} --check --milliseconds 50 --streams 4 --bytes 300001 --direction out",
}
PRELUDE = """exec >/dev/ttyS1 2>&1
step() { echo "== $1"; shift; "$@" || echo "status $?"; }
await() { until "$@" >/dev/null 2>&1; do sleep 0.1; done; }
"""


def through(name):
    """Redis's own client, two proxies with VSOCK between them, and the server."""
    port, program = PORTS[name], "teecost-proxy" if name == proxies.OURS else "socat"
    proxy = proxies.Proxy(name, Tool(program, {}))
    outer = proxy.command(f"tcp:127.0.0.1:{port}", f"vsock:1:{port}")
    inner = proxy.command(f"vsock:any:{port}", f"tcp:127.0.0.1:{REDIS.port}")
    cli = join(redis.cli_command("redis-cli", redis.Endpoint(REDIS.address, port)))
    return f"""
{"" if name == proxies.OURS else join(inner) + " 2>/dev/console &"}
{join(outer)} >/dev/console 2>&1 &
await {join(listening(port))}
await sh -c "{cli} PING | grep PONG"
echo "== {name}"
{cli} -x SET key{port} </value
{cli} GET key{port} | md5sum
"""


def without_inner_proxy():
    """A second server, which accepts from VSOCK itself, behind one proxy."""
    server = join(redis.server_command("redis-server", redis.Endpoint(REDIS.address, 6380)))
    cli = join(redis.cli_command("redis-cli", redis.Endpoint(REDIS.address, 7004)))
    return f"""
LD_PRELOAD=/{LIBRARY} TEECOST_ACCEPT=6380=vsock:any:7004 {server} >/dev/null &
teecost-proxy tcp:127.0.0.1:7004 vsock:1:7004 >/dev/console 2>&1 &
await sh -c "{cli} PING | grep PONG"
echo "== library"
{cli} -x SET key </value
{cli} GET key | md5sum
{join(listening(6380))} >/dev/null 2>&1 && echo "it listens on TCP"
"""


def script():
    steps = "\n".join(f"step '{name}' teecost-net {words}" for name, words in BENCHMARKS.items())
    return f"""{PRELUDE}
teecost-net serve vsock:any:5000 >/dev/null &
await teecost-net ping {NET}
{steps}
step nobody teecost-net ping vsock:1:5001
step 'loopback before' ip -o link show lo
teecost-proxy vsock:any:{PORTS[proxies.OURS]} tcp:127.0.0.1:{REDIS.port} --loopback-up >/inner &
await grep listening /inner
step 'loopback after' ip -o link show lo
teecost-agent serve vsock:any:5002 &
mkdir /evidence
step agent sh -c 'teecost-agent call vsock:1:5002 --evidence /evidence -- cat /value | md5sum'
step 'agent failing' sh -c 'teecost-agent call vsock:1:5002 -- sh -c "exit 7"; echo $?'
step evidence cat /evidence/nsm
{join(redis.server_command("redis-server", REDIS))} >/dev/null &
await {join(listening(REDIS.port))}
{"".join(map(through, PORTS))}
{without_inner_proxy()}
echo '== end'
# It returns when the port has sent all.
stty -F /dev/ttyS1 sane
reboot -f
"""


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """By each step's name."""
    initramfs.require("qemu-system-x86_64")
    folder = tmp_path_factory.mktemp("vsock")
    system = initramfs.Initramfs(folder / "root")
    system.module("vsock_loopback")
    for program in ("redis-server", "redis-cli", "socat"):
        system.program(program)
    for program in ("teecost-agent", "teecost-net", "teecost-proxy"):
        system.program(native.build() / "bin" / program)
    system.copy(native.build() / "bin" / LIBRARY, f"/{LIBRARY}")
    (system.root / "value").write_bytes(VALUE)
    system.pack(folder / "initrd", script())
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "384", "-no-reboot"),
        *("-nodefaults", "-nic", "none", "-display", "none"),
        *("-serial", "file:console", "-serial", "file:printed"),
        *("-kernel", initramfs.KERNEL, "-initrd", "initrd", "-append", initramfs.COMMAND_LINE),
    ]
    # What it printed until then tells where it hangs.
    subprocess.run(["timeout", "240", *command], cwd=folder, stdin=subprocess.DEVNULL)
    text, console = ((folder / name).read_text(errors="replace") for name in ("printed", "console"))
    assert "== end\n" in text, text + console
    parts = re.split(r"^== (.*)\n", text, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_both_benchmarks_and_redis_behind_each_proxy_move_the_right_bytes(printed):
    """One test, so that workers do not boot a guest each."""
    assert not [text for name, text in printed.items() if "status" in text and name != "nobody"]
    lines = {name: json.loads(printed[name]) for name in BENCHMARKS}
    assert {line["family"] for line in lines.values()} == {"vsock"}
    trips = [line for line in lines.values() if line["benchmark"] == "latency"]
    assert [(line["request_bytes"], line["bytes"], line["samples"]) for line in trips] == [
        (8, 64, 5),
        (8, 1 << 20, 5),
        (1 << 20, 64, 5),
    ]
    for direction in ("in", "out"):
        blocks, rest = divmod(lines[direction]["received"], lines[direction]["bytes"])
        assert lines[direction]["direction"] == direction and blocks >= 4 and rest == 0
    assert re.search(r"cannot connect to vsock:1:5001.*\nstatus 1\n", printed["nobody"])

    assert ",UP" not in printed["loopback before"] and ",UP" in printed["loopback after"]
    assert printed["agent"] == f"{hashlib.md5(VALUE).hexdigest()}  -\n"
    assert (printed["agent failing"], printed["evidence"]) == ("7\n", "absent\n")
    # redis-cli ends a value with a newline.
    digest = hashlib.md5(VALUE + b"\n").hexdigest()
    for name in (*PORTS, "library"):
        assert printed[name] == f"OK\n{digest}  -\n", name
