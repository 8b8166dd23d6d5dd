"""A workspace's server and the shop, running on loopback."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import httpx

from shelfwise.client import Client
from shelfwise.core.errors import ShelfwiseError
from shelfwise.dashboard.sessions import ROOT, Sessions
from shelfwise.demo.backend import SHOPPER, Backend
from shelfwise.folder import config_file
from shelfwise.workspace.workspace import Workspace

# A demo lasts minutes, so it asks often, closes windows soon and refreshes quickly.
CONFIG = """
[surveys]
enabled = true
rate = {survey_rate}
cooldown = "1m"
free_text = true

[labels]
window = "1m"
windows = {{ purchase = "1m" }}

[serving]
cors_origins = ["{shop}"]
refresh_seconds = 10
retrain = false

[release]
plan = {{ periods = 1 }}
"""


class Stage(NamedTuple):
    api: str
    sign_in: str  # a link, good for an hour
    shop: str
    client: Client
    admin_key: str


@contextmanager
def staged(workspace: Workspace, survey_rate: float = 0.7) -> Iterator[Stage]:
    """It adds to the workspace's config."""
    with ExitStack() as stack:
        backend = stack.enter_context(Backend())
        with (workspace.folder / config_file.NAME).open("a", encoding="utf-8") as config:
            config.write(CONFIG.format(shop=backend.url, survey_rate=survey_rate))
        admin_key, app_key = (workspace.create_key(role, "the demo") for role in ("admin", "app"))
        backend.api = api = stack.enter_context(_server(workspace))
        backend.client = stack.enter_context(Client(api, app_key))
        # From a light one to the heaviest, who is no typical customer.
        users = workspace.inspect.some_users(4)
        backend.regular = users[-2] if len(users) > 1 else SHOPPER
        threading.Thread(target=backend.serve_forever, daemon=True).start()
        stack.callback(backend.shutdown)
        link = f"{api}{ROOT}/sign-in?link={Sessions(workspace.folder).link_token(admin_key)}"
        yield Stage(api, link, backend.url, backend.client, admin_key)


@contextmanager
def _server(workspace: Workspace) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-P", "-m", "shelfwise", "serve", str(workspace.folder), "--port", str(port)]
    url, log = f"http://127.0.0.1:{port}", workspace.folder / "server.log"
    with log.open("ab") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            while not _is_ready(url):
                if server.poll() is not None:
                    raise ShelfwiseError(f"The server did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield url
        finally:
            server.terminate()


def _is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/readyz", trust_env=False).is_success
    return False
