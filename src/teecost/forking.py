"""Runs a Python module in a fork of a process that has already imported the slow libraries.

    python -m teecost.forking MODULE ARGUMENT...

Importing pandas, matplotlib and Jupyter takes longer than most jobs and kernels then work. So one
server imports them when the first job asks, and forks for each. Every job and every kernel is still
a process of its own. Without a server, the command is the same as `python -m MODULE`.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module

COMMAND = (sys.executable, "-m", "teecost.forking")
# The name of the server's socket. It is in Linux's abstract namespace, so no crash leaves a file.
ADDRESS = "TEECOST_FORKING"
PRELOADED = (
    *("ipykernel.kernelapp", "ipykernel.ipkernel", "matplotlib_inline.backend_inline"),
    *("matplotlib.backends.backend_pdf", "pyarrow.parquet", "teecost.notebook"),
    *("teecost.report.execute", "teecost.report.notebooks"),
)
# The first is the back end that a kernel would choose if it imported matplotlib itself.
SERVER_ENVIRONMENT = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "OPENBLAS_NUM_THREADS": "1",
}


def offer() -> None:
    """Let the commands that this process starts use a server. It ends when this process does."""
    listener, name = socket.socket(socket.AF_UNIX), f"teecost-{os.urandom(16).hex()}"
    listener.bind(f"\0{name}")
    listener.listen(socket.SOMAXCONN)
    os.environ[ADDRESS] = name

    def start_on_demand() -> None:
        with listener:
            select.select([listener], [], [])
            server = subprocess.Popen(
                [sys.executable, "-c", f"import {__name__} as m; m.serve({listener.fileno()})"],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=os.environ | SERVER_ENVIRONMENT,
                start_new_session=True,
            )
        server.wait()

    threading.Thread(target=start_on_demand, daemon=True).start()


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(descriptor: int) -> None:
    """Fork for each client of our own user, until standard input closes."""
    listener = socket.socket(fileno=descriptor)
    gc.disable()
    for module in PRELOADED:
        import_module(module)
    gc.freeze()  # or the collector would copy every page into every fork
    gc.set_threshold(50_000)  # drawing makes many objects, and little garbage
    gc.enable()
    signal.signal(signal.SIGCHLD, _reap)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as client:
            peer = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
            if struct.unpack("3i", peer)[1] == os.geteuid() and os.fork() == 0:
                try:
                    listener.close()
                    _act_for(client)
                finally:
                    os._exit(0)
    os._exit(0)


def _act_for(client: socket.socket) -> None:
    """Take over the client's streams, folder and environment, and run its module."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    words, folder, environment = json.loads(client.makefile("rb").readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    client.sendall(b"+")

    def end_with_client() -> None:
        with suppress(OSError):
            client.recv(1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    threading.Thread(target=end_with_client, daemon=True).start()
    status = _run(words)
    sys.stdout.flush()
    sys.stderr.flush()
    client.sendall(bytes([status]))


def _run(words: list[str]) -> int:
    sys.argv = words
    try:
        runpy.run_module(words[0], run_name="__main__", alter_sys=True)
    except SystemExit as ended:
        return int(ended.code or 0)
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def main(words: list[str]) -> int:
    with socket.socket(socket.AF_UNIX) as server:
        before = signal.signal(signal.SIGINT, signal.SIG_DFL)
        with suppress(KeyError, ConnectionError):
            server.connect(f"\0{os.environ[ADDRESS]}")
            socket.send_fds(server, [b"+"], [0, 1, 2])
            server.sendall(json.dumps([words, os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
            if server.recv(1):
                # A fork that was killed sends no status.
                return ord(server.recv(1) or b"\1")
    signal.signal(signal.SIGINT, before)
    return _run(words)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
