"""The library that lets a server accept from VSOCK. Here a Unix socket stands for that."""

import os
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from teecost import hosts
from teecost.config.model import HostSpec
from teecost.errors import Unavailable
from teecost.hosts import accepting, native
from teecost.hosts.site import Site

# It binds as servers do, answers one client, and prints what it has learnt of its sockets.
SERVER = """
import socket, sys
family, port = getattr(socket, sys.argv[1]), int(sys.argv[2])
server = socket.socket(family)
server.bind(("::1" if family == socket.AF_INET6 else "127.0.0.1", port))
server.listen()
second, datagrams = socket.socket(), socket.socket(type=socket.SOCK_DGRAM)
second.bind(("127.0.0.2", port))
datagrams.bind(("127.0.0.3", port))
print(second.getsockname()[0], datagrams.getsockname()[0], flush=True)
server.accept()  # The second bind has connected, to see whether the socket file is stale.
client, peer = server.accept()
client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
client.sendall(client.recv(99).upper())
print(peer[0], client.getpeername()[0], client.getsockname()[1])
"""


def preloaded(setting):
    library = native.build() / "bin" / accepting.LIBRARY
    return os.environ | {"LD_PRELOAD": str(library), "TEECOST_ACCEPT": setting}


@pytest.mark.parametrize(("family", "peer"), [("AF_INET", "127.0.0.1"), ("AF_INET6", "::1")])
def test_the_first_bind_of_the_port_is_exchanged_and_looks_like_tcp(tmp_path, family, peer):
    with socket.create_server(("127.0.0.1", 0)) as taken:  # the library must not need this port
        port, door = taken.getsockname()[1], tmp_path / "door"
        command = [sys.executable, "-c", SERVER, family, str(port)]
        environment = preloaded(f"{port}=unix:{door}")
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            assert server.stdout.readline() == "127.0.0.2 127.0.0.3\n"
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(door))
                client.sendall(b"ping")
                assert client.recv(99) == b"PING"
            assert server.stdout.read() == f"{peer} {peer} {port}\n"


@pytest.mark.parametrize("setting", ["", "6379", "0=unix:a", "70000=unix:a", "1=tcp:127.0.0.1:2"])
def test_a_wrong_setting_ends_the_server_before_it_starts(setting):
    done = subprocess.run(["/bin/echo", "started"], env=preloaded(setting), capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"teecost-accept: ")


def test_a_static_server_is_refused(study):
    with closing(Site(hosts.connect(HostSpec("local"), study), study)) as site:
        with pytest.raises(Unavailable, match=r"not linked dynamically.*inner_hop: proxy"):
            accepting.preload(site, [f"{site.programs}/teecost-proxy"], 6379, "unix:door")
        assert "TEECOST_ACCEPT=1=unix:door" in accepting.preload(site, ["/bin/sh"], 1, "unix:door")
