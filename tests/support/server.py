"""A PostgreSQL that a test runs by itself, as a user's own would be."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

PASSWORD = "s3cr3t-of-the-shop"


class Postgres:
    def __init__(self, folder, *settings):
        if not (initdb := shutil.which("initdb")):
            pytest.skip("PostgreSQL's programs are not on the PATH")
        self.folder, self.bin, self._owner = Path(folder), Path(initdb).parent, []
        self.folder.mkdir()
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._owner = ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"]
            self._owner += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
            self._owner += ["--securebits=+no_setuid_fixup"]
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        access = ("--auth-local=trust", "--auth-host=scram-sha-256")
        self._control("initdb", "-U", "postgres", "--locale=C", "-E", "UTF8", "--no-sync", *access)
        own = (f"port={self.port}", "listen_addresses=127.0.0.1", "fsync=off", *settings)
        options = " ".join(f"-c {one}" for one in (*own, f"unix_socket_directories={self.folder}"))
        self._control("pg_ctl", "--log=log", "-o", options, "start")

    def _control(self, program, *words):
        command = [*self._owner, self.bin / program, "-D", "data", *words]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def run(self, program, *words, text=None):
        """Give the output of one of its clients, as the superuser."""
        login = ["-h", self.folder, "-p", str(self.port), "-U", "postgres"]
        command = [self.bin / program, *login, *words]
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True).stdout

    def sql(self, text, database="postgres"):
        return self.run("psql", "-XAtq", "-vON_ERROR_STOP=1", database, text=text.encode()).decode()

    def close(self, mode="immediate"):
        self._control("pg_ctl", "-m", mode, "stop")
