"""Two servers on one PostgreSQL and one folder, behind nginx with the config that is shipped."""

import os
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from shelfwise.folder.journals import open_store
from tests.conftest import ROOT
from tests.live import event, ids_in
from tests.servers import Server, eventually, free_port
from tests.worlds import configure

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
PAUSE_SECONDS, MOST_ROUNDS = 0.02, 10_000

pytestmark = pytest.mark.skipif(
    not NGINX and not os.environ.get("SHELFWISE_TEST_NGINX"), reason="nginx is not installed."
)


@contextmanager
def behind_nginx(first, second):
    """A client of the proxy."""
    address, config = f"127.0.0.1:{free_port()}", (ROOT / "deploy/nginx.conf").read_text()
    for shipped, own in {
        "replica-1:8000": f"127.0.0.1:{first.port}",
        "replica-2:8000": f"127.0.0.1:{second.port}",
        "listen 8080": f"listen {address}",
    }.items():
        assert config.count(shipped) == 1
        config = config.replace(shipped, own)
    with (
        tempfile.TemporaryDirectory(prefix="nginx-") as prefix,
        httpx.Client(base_url=f"http://{address}", headers=first.http.headers, timeout=30) as http,
    ):
        Path(prefix).chmod(0o755)  # Under root, its workers run as nobody.
        Path(prefix, "nginx.conf").write_text(config)
        process = subprocess.Popen([NGINX, "-p", prefix, "-c", "nginx.conf", "-g", "daemon off;"])

        def is_ready():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return http.get("/readyz").is_success

        try:
            eventually(is_ready)
            yield http
        finally:
            process.terminate()
            process.wait()


class Load:
    """Two callers ask for pages, and one sends events: each batch until it is acknowledged."""

    def __init__(self, http):
        self.pages, self.acknowledged, self.refusals = [], [], []
        self._http, self._ending, self._pool = http, threading.Event(), ThreadPoolExecutor(3)

    def __enter__(self):
        self._callers = [self._pool.submit(self._repeat, own) for own in (self._ask, self._ask, self._write)]
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._pool.shutdown()
        for caller in self._callers:
            caller.result()

    def until(self, check):
        """A caller that has failed says why at once."""
        eventually(lambda: [own.result() for own in self._callers if own.done()] or check())

    def goes_on(self, model, fallback=None):
        """Until ten pages in a row are so and, if the database is up, more events are acknowledged."""
        pages, events = len(self.pages), len(self.acknowledged)
        self.until(lambda: self.pages[pages:][-10:] == [(model, fallback)] * 10)
        self.until(lambda: fallback or len(self.acknowledged) >= events + 20)

    def _repeat(self, call):
        for number in range(MOST_ROUNDS):
            if self._ending.wait(PAUSE_SECONDS):
                return
            call(number)
        pytest.fail("The load has run out.")

    def _ask(self, number):
        page = self._http.post("/v1/page", json={"user_id": f"u{number % 50}"}).raise_for_status().json()
        assert len(set(ids_in(page))) >= 40  # Of 48 slots: a row may be short.
        self.pages.append((page["model"].partition("-")[0], page["fallback"]))

    def _write(self, _):
        ids = [f"e{len(self.acknowledged) + n}" for n in range(5)]
        events = [event("writer", "i1", event_id=own) for own in ids]
        answer = self._http.post("/v1/events", json={"events": events})
        if answer.is_success:
            assert answer.json()["accepted"] + answer.json()["duplicates"] == len(ids)
            self.acknowledged += ids
        else:
            self.refusals.append(answer.status_code)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_no_page_fails_and_no_event_is_lost_through_a_release_an_outage_and_a_kill(
    database, postgres, own_copy
):
    configure(own_copy, "[serving]\nrefresh_seconds = 2\nretrain = false\n[release]\nplan = { periods = 1 }")
    model, releases = own_copy.status().candidate, own_copy.releases
    releases.gate()  # Before the load, which would only slow it.
    with (
        Server(own_copy) as first,
        Server(own_copy) as second,
        behind_nginx(first, second) as http,
        Load(http) as load,
    ):
        load.goes_on("rules")
        releases.promote(force=True, reason="A drill.")
        for replica in first, second:
            load.until(lambda own=replica: own.post("page", user_id="u1")["model"].startswith(model))
            assert replica.metric('shelfwise_events_total{outcome="accepted"}') > 0
        load.goes_on(model)
        assert load.refusals == []

        postgres.stop()
        try:
            load.goes_on(model, "database_down")
            load.until(lambda: 503 in load.refusals)
        finally:
            postgres.start()
        load.goes_on(model)

        first.kill()
        load.goes_on(model)
        releases.rollback()
        load.goes_on("rules")
        assert "Traceback" not in first.log.read_text() + second.log.read_text()

    assert set(load.refusals) <= {502, 503}
    stored = open_store(own_copy.folder).events().collect()["event_id"].drop_nulls().to_list()
    assert stored == load.acknowledged
