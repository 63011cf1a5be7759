"""The proxy as a program. How it relays is tested in native/proxy/proxy_test.cc.

A valid vsock: address would open a VSOCK socket, so there is none here.
"""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from teecost.hosts import native

PATIENCE = 30
TEECOST = [sys.executable, "-c", "import sys, teecost.cli; sys.exit(teecost.cli.main())"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces and chroot need root")


@pytest.fixture(scope="module")
def program():
    return native.build() / "bin" / "teecost-proxy"


class Bench:
    """Starts proxies and opens sockets, and ends them all."""

    def __init__(self, stack):
        self.stack = stack

    def start(self, *command):
        self.process = self.stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        self.stack.callback(self.process.kill)
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), self.process.stderr.read()
        self.front = line.removeprefix("listening on ").strip()

    def keep(self, made):
        made.settimeout(PATIENCE)
        return self.stack.enter_context(made)

    def listen(self, path=None, backlog=128):
        self.backend = self.keep(socket.socket(socket.AF_UNIX if path else socket.AF_INET))
        self.backend.bind(path or ("127.0.0.1", 0))
        self.backend.listen(backlog)
        return f"unix:{path}" if path else f"tcp:127.0.0.1:{self.backend.getsockname()[1]}"

    def dial(self):
        kind, _, place = self.front.partition(":")
        client = self.keep(socket.socket(socket.AF_UNIX if kind == "unix" else socket.AF_INET))
        client.connect(place if kind == "unix" else ("127.0.0.1", int(place.split(":")[1])))
        return client

    def answer(self):
        return self.keep(self.backend.accept()[0])

    def status(self, field):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path has to be short
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        resource.setrlimit(resource.RLIMIT_NOFILE, (usual[1], usual[1]))
        yield Bench(stack)


def eventually(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def converse(client, server, text=b"hello"):
    client.sendall(text)
    assert server.recv(99) == text
    server.sendall(text[::-1])
    assert client.recv(99) == text[::-1]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_it_holds_5000_connections_with_none_failed(bench, program, threads):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 10_200:
        pytest.skip("the hard limit on open files is too low")
    # It has to raise the usual soft limit itself.
    limited = ["prlimit", "--nofile=1024:", program]
    bench.start(*limited, "tcp:localhost:0", bench.listen(), "--threads", threads)
    at_first = bench.descriptors()
    pairs = [(bench.dial(), bench.answer()) for _ in range(5000)]
    assert bench.descriptors() >= at_first + 10_000 and bench.status("Threads") == threads
    for number, pair in enumerate(pairs):
        converse(*pair, b"client %d" % number)
    for client, server in pairs:
        client.close()
        assert server.recv(1) == b""
        server.close()
    eventually(lambda: bench.descriptors() <= at_first + 1)
    bench.process.terminate()
    assert bench.process.communicate(timeout=PATIENCE) == ("", "")


def test_memory_is_bounded_when_nobody_reads(bench, program):
    bench.start(program, "unix:front", bench.listen("back"))
    pairs = [(bench.dial(), bench.answer()) for _ in range(200)]
    at_first = int(bench.status("VmRSS"))
    block = bytes(1 << 20)
    for _ in range(3):
        # Stopped meanwhile, so that each of its reads finds as much as it can.
        bench.process.send_signal(signal.SIGSTOP)
        eventually(lambda: bench.status("State") == "T")
        for end in (end for pair in pairs for end in pair):
            end.setblocking(False)
            with suppress(BlockingIOError):
                end.send(block)
        bench.process.send_signal(signal.SIGCONT)
        eventually(lambda: bench.status("State") == "S")
    # In KiB: the budget of a thread, a small read for each direction, and some room.
    assert 30 * 1024 < int(bench.status("VmHWM")) - at_first < 32 * 1024 + 400 * 4 + 3 * 1024


def test_no_client_fails_while_descriptors_are_short_and_the_backlog_is_full(bench, program):
    backend = bench.listen("back", backlog=0)
    bench.start("prlimit", "--nofile=16", program, "unix:front", backend, "--retry-ms", "60000")
    room = (16 - bench.descriptors()) // 2
    clients = [bench.dial() for _ in range(5 * room)]
    for number, client in enumerate(clients):
        client.sendall(b"%d" % number)
    assert "raise ulimit -n" in bench.process.stderr.readline()
    for _ in range(5):
        # Each that it has accepted is served, though no other ends.
        for server in [bench.answer() for _ in range(room)]:
            with server, clients[int(server.recv(9))] as client:
                converse(client, server)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_once_the_open_connections_have_ended(bench, program, stop):
    bench.start(program, "unix:front", bench.listen(), "--drain-ms=600000", "--threads=2")
    with bench.dial() as client, bench.answer() as server:
        bench.process.send_signal(stop)
        eventually(lambda: not Path("front").exists())
        converse(client, server)
    assert bench.process.wait(PATIENCE) == 0


def test_a_second_signal_resets_what_is_open(bench, program):
    bench.start(program, "unix:front", bench.listen(), "--drain-ms=600000", "--threads=2")
    bench.dial()
    server = bench.answer()
    bench.process.terminate()
    eventually(lambda: not Path("front").exists())
    bench.process.terminate()
    assert bench.process.wait(PATIENCE) == 0
    with pytest.raises(ConnectionResetError):
        server.recv(1)


def test_busy_polling_begins_with_work_and_ends_when_idle(bench, program):
    bench.start(program, "unix:front", bench.listen(), "--busy-poll-us", "200000")
    eventually(lambda: bench.status("State") == "S")
    pair = bench.dial(), bench.answer()
    before = time.monotonic()
    converse(*pair)
    eventually(lambda: bench.status("State") == "S")
    # Load can only make this longer.
    assert time.monotonic() - before >= 0.2
    switches = bench.status("voluntary_ctxt_switches")
    time.sleep(0.05)
    assert int(bench.status("voluntary_ctxt_switches")) <= int(switches) + 1
    assert bench.status("State") == "S"


def test_a_dead_backend_is_named_once(bench, program):
    bench.start(program, "unix:front", "unix:absent")
    for _ in range(3):
        assert bench.dial().recv(1) == b""
    bench.process.terminate()
    assert bench.process.communicate(timeout=PATIENCE)[1] == (
        "teecost-proxy: cannot connect to unix:absent: No such file or directory\n"
    )


@needs_root
def test_it_runs_in_an_empty_root(bench, program):
    shutil.copy(program, "proxy")
    bench.start("chroot", ".", "/proxy", "tcp:localhost:0", bench.listen("back"), "--threads=2")
    for _ in range(2):
        converse(bench.dial(), bench.answer())


@needs_root
@pytest.mark.parametrize(("flags", "heard"), [(["--loopback-up"], b"hello"), ([], b"")])
def test_it_brings_loopback_up_if_asked(bench, program, flags, heard):
    bench.start("unshare", "-n", program, "unix:front", "tcp:localhost:7", *flags)
    inside = ["nsenter", f"--net=/proc/{bench.process.pid}/ns/net"]
    bench.start(*inside, program, "tcp:0.0.0.0:7", bench.listen("back"))
    bench.front = "unix:front"
    client = bench.dial()
    if flags:
        bench.answer().sendall(b"hello")
    assert client.recv(9) == heard


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("", 2, "give two addresses"),
        ("unix:a unix:b unix:c", 2, "give two addresses"),
        ("unix:a unix:b -- --threads=2", 2, "give two addresses"),
        ("unix:a 6379", 2, "'6379' is no address: write tcp:HOST:PORT"),
        ("unix:a tcp:localhost:65536", 2, "a number from 0 to 65535"),
        ("unix:a tcp:db.example:1", 2, "give its host as localhost, or in numbers"),
        ("unix:a tcp:localhost:0", 2, "Give the backend's own"),
        ("unix:a unix:a", 2, "connect to itself"),
        ("unix:a unix:b --threads 0", 2, "--threads is '0'. Give a whole number from 1"),
        ("unix:a unix:b --retry-ms -1", 2, "--retry-ms is '-1'"),
        ("unix:a unix:b --max-connections", 2, "--max-connections needs a value"),
        ("unix:a unix:b --fork", 2, "unknown option '--fork'. The options are:"),
        ("unix:absent/a unix:b", 1, "cannot listen on unix:absent/a: No such file"),
        ("unix:taken unix:b", 1, "end what is there, or choose another address"),
    ],
)
def test_a_mistake_is_named(bench, program, words, status, cause):
    bench.listen("taken")
    done = subprocess.run(
        [program, *words.split()], capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr
    assert list(Path().iterdir()) == [Path("taken")]


def test_threads_that_cannot_start_end_it(bench, program):
    limited = ["prlimit", f"--as={200 << 20}", f"--stack={8 << 20}", program]
    bench.start(*limited, "unix:front", "unix:back", "--threads", "64")
    assert bench.process.wait(PATIENCE) == 1
    assert "fewer --threads" in bench.process.stderr.read()


def test_the_command_passes_options_on(bench):
    bench.start(*TEECOST, "proxy", "--threads", "2", "tcp:localhost:0", bench.listen())
    converse(bench.dial(), bench.answer())
    assert bench.status("Threads") == "2"


def test_the_commands_help_is_that_of_the_program():
    done = subprocess.run([*TEECOST, "proxy", "--help"], capture_output=True, text=True, check=True)
    assert "--max-connections N" in done.stdout and "vsock:CID:PORT" in done.stdout


@needs_root
def test_the_command_resolves_names(bench, program):
    Path("hosts").write_text("::1 both.test six.test\n127.0.0.9 both.test\n")
    Path("nsswitch.conf").write_text("hosts: files\n")
    # Only these files, and no network.
    script = 'for f in hosts nsswitch.conf; do mount --bind $f /etc/$f || exit; done; exec "$@"'
    command = ["unshare", "-mn", "sh", "-c", script, "sh", *TEECOST, "proxy", "--loopback-up"]
    bench.start(*command, "tcp:both.test:7", "unix:back")
    assert bench.front == "tcp:127.0.0.9:7"
    for words, cause in [
        (["unix:front", "tcp:none.test:7"], "cannot find the host in 'tcp:none.test:7'"),
        (["unix:front", "tcp:six.test:0"], "cannot connect to tcp:[::1]:0"),
    ]:
        done = subprocess.run([*command, *words], capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode != 0 and cause in done.stderr
