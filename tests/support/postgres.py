"""A PostgreSQL cluster of our own, on a free loopback port, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def find_programs():
    """Give the folder that holds initdb, or None. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb") or (debian[-1] if debian else None)
    return Path(found).resolve().parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        self._numbers = itertools.count()
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "crossgate", "-A", "trust", "-E", "UTF8", "--no-sync")

    def _run(self, program, *arguments, check=True):
        command = [find_programs() / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        # No test cuts the power, and syncing every test's database makes a restart take a minute.
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self, check=True):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate", check=check)

    def new_database(self):
        name = f"crossgate_{next(self._numbers)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "crossgate", name)
        return f"postgresql://crossgate@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_cluster():
    with TemporaryDirectory(prefix="crossgate-postgres-") as folder:
        cluster = Cluster(folder)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop(check=False)
