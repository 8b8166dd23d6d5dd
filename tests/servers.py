"""Real servers for tests and benchmarks: shelfwise's own, and a PostgreSQL cluster that can be stopped."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx

from shelfwise.store.sql import URL_SETTING


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """What `check` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
    return found


SLOT_COLUMNS = ["row", "position", "item_id", "row_kind", "row_key", "row_title", "score", "match", "reason"]


def slots_of(page):
    """As the rows of a batch page's SLOT_COLUMNS."""
    return [
        (
            r,
            p,
            item["item_id"],
            row["kind"],
            row["key"],
            row["title"],
            item["score"],
            item["match"],
            item["reason"],
        )
        for r, row in enumerate(page["rows"])
        for p, item in enumerate(row["items"])
    ]


class Caller:
    """Calls through `self.http` that must succeed."""

    def post(self, route, **body):
        return self.http.post(f"/v1/{route}", json=body).raise_for_status().json()

    def put(self, route, rows):
        return self.http.put(f"/v1/{route}", json={route: rows}).raise_for_status().json()

    def send(self, *events):
        return self.post("events", events=events)

    def metric(self, name):
        """The sum of the series that begin so."""
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


class Server(Caller):
    """`shelfwise serve`, in a process group of its own."""

    def __init__(self, workspace, *options, url=None):
        self.workspace, self.port = workspace, free_port()
        self.key, self.url = workspace.create_key("admin"), f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.key}"}, timeout=30
        )
        self._runtime = tempfile.TemporaryDirectory()  # A killed server can't tidy up after itself.
        self.log = Path(self._runtime.name) / "server.log"
        self._environment = os.environ | {"TMPDIR": self._runtime.name} | ({URL_SETTING: url} if url else {})
        self._command = [
            sys.executable,
            "-m",
            "shelfwise",
            "serve",
            workspace.folder,
            "--port",
            self.port,
            *options,
        ]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        self._runtime.cleanup()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self._command)),
                env=self._environment,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        eventually(self._is_ready, 180)
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success


class Postgres:
    """A cluster in a temporary folder, on loopback. It refuses to run as root, so root hands it to nobody."""

    PASSWORD = "pw-5e1f0c"

    def __init__(self):
        self._programs, self._port = self.programs(), free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--no-sync", "--username=shelfwise", "--auth=trust", "--encoding=UTF8", "data")

    @staticmethod
    def programs():
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return found and Path(found).resolve().parent

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-wD", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''")

    def stop(self):
        self._run("pg_ctl", "stop", "-wD", "data", "-m", "immediate")

    def new_database(self):
        name = f"shop_{uuid.uuid4().hex}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "shelfwise", name)
        return f"postgresql://shelfwise:{self.PASSWORD}@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)
