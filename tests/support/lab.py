"""A real JupyterLab on loopback, which reads no settings of the user's and fetches nothing."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil

from support.campaigns import eventually

OPTIONS = [
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--ServerApp.port_retries=0"),
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LanguageServerManager.autodetect=False",
    "--ServerApp.terminals_enabled=False",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Else a cell is in the page only while it is scrolled to.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "extensionmanager-extension/plugin": {"enabled": False},
}
# The check of the build starts Node.js, and these extensions only cost time here.
PAGE = {
    "buildCheck": False,
    "buildAvailable": False,
    "disabledExtensions": {f"@jupyterlab/{name}-extension": True for name in ("debugger", "lsp")},
}


def children(pid):
    return [child.pid for child in psutil.Process(pid).children(recursive=True)]


@contextmanager
def lab(root, home):
    """Serves `root`. Gives the server's `url`, `token` and `pid`."""
    for name, settings in SETTINGS.items():
        file = home / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    (home / "config/labconfig").mkdir()
    (home / "config/labconfig/page_config.json").write_text(json.dumps(PAGE))
    token, log = secrets.token_hex(16), home / "log"
    own = {
        f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ("config", "data", "runtime")
    }
    own |= {"IPYTHONDIR": str(home / "ipython"), "JUPYTER_TOKEN": token}
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *OPTIONS],
            cwd=root,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        eventually(lambda: server.poll() is not None or "Control-C" in log.read_text())
        assert server.poll() is None, log.read_text()
        eventually(lambda: any(home.glob("runtime/jpserver-*-open.html")))
        url = json.loads((home / f"runtime/jpserver-{server.pid}.json").read_text())["url"]
        yield SimpleNamespace(url=url, token=token, pid=server.pid)
    finally:
        # The server ends its kernels. Only if it hangs are they killed here.
        server.terminate()
        try:
            server.wait(60)
        except subprocess.TimeoutExpired:
            for pid in (*children(server.pid), server.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            server.wait()
