"""The server's main process, which starts upkeep and the workers and keeps them running."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from shelfwise.core.errors import InputError, UnavailableError
from shelfwise.core.progress import notices
from shelfwise.core.settings import require_between
from shelfwise.folder import config_file
from shelfwise.folder.journals import start_journal
from shelfwise.server.processes import DRAIN_SECONDS, POLL_SECONDS, load_worker, run_upkeep
from shelfwise.store.keys import read_keys
from shelfwise.store.models import NEWEST
from shelfwise.store.store import Store

MOST_WORKERS = 256
UNFOLLOWING = "With --model or SHELFWISE_FORCE_RULES, this server follows no promotion, trial or rollback."


def serve(workspace: Path, host: str, port: int, workers: int, model: str | None) -> None:
    require_between(1, 65_535, port, "--port")
    require_between(1, MOST_WORKERS, workers, "--workers")
    if model == NEWEST:
        raise InputError("Name the model by its id. `newest` would go live with each retraining, unjudged.")
    config_file.read_sections(workspace)
    address, store = _free_address(host, port), Store.open(workspace / "store")
    try:
        start_journal(store)
    except UnavailableError as error:
        if not store.manifest.is_served:
            raise
        notices.warning(f"{error}\nServing pages from the last snapshot until it is back.")
    if all(key.revoked for key in read_keys(workspace).by_hash.values()):
        notices.warning(
            f"Every request needs a key. Make one with: shelfwise keys create {workspace} --role app"
        )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Until Granian takes over, so that upkeep is ended.
    with tempfile.TemporaryDirectory(prefix="shelfwise-", ignore_cleanup_errors=True) as runtime:
        # A page gains nothing from more threads, and background work must leave the other cores alone.
        os.environ.update(PROMETHEUS_MULTIPROC_DIR=runtime, POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1")
        edition_path = Path(runtime) / "edition.json"
        announce = partial(_announce, workspace, store, model, f"http://{host}:{port}")
        with _upkeep(workspace, edition_path, model, announce):
            server = Granian(
                "shelfwise",
                address,
                port,
                interface=Interfaces.ASGI,
                workers=workers,
                websockets=False,
                log_level=LogLevels.error,
                log_dictconfig=_TO_STANDARD_ERROR,
                respawn_failed_workers=True,
                workers_kill_timeout=DRAIN_SECONDS,
            )
            server.serve(
                target_loader=partial(load_worker, workspace, edition_path, model), wrap_loader=False
            )


def _announce(workspace: Path, store: Store, model: str | None, address: str) -> None:
    # These load the engine, which the children need not wait for.
    from shelfwise.releases.reminders import reminders
    from shelfwise.serving.routing import Routing

    routing = Routing(workspace, model)
    notices.info(f"Serving {routing.standing().live.name} at {address}, once /readyz answers.")
    notices.info(f"The dashboard is at {address}/dashboard, and takes an admin key.")
    with suppress(InputError):  # Routing has reported it.
        for note in reminders(workspace, store) if routing.decisions else [UNFOLLOWING]:
            notices.warning(note)


_TO_STANDARD_ERROR = {
    "handlers": {
        name: {"class": "logging.StreamHandler", "formatter": "generic"} for name in ("console", "access")
    }
}


def _free_address(host: str, port: int) -> str:
    """Granian shares a port with any other server that lets it, and they would split the requests."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        raise InputError(f"Can't listen on {host}, port {port}: {error.strerror}.") from error
    return str(address[0])


@contextmanager
def _upkeep(
    workspace: Path, edition_path: Path, model: str | None, announce: Callable[[], None]
) -> Iterator[None]:
    """Workers start beside it. If it dies it is started again, but before a first edition the server ends."""
    stopping, has_failed = threading.Event(), threading.Event()

    def started() -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(
            target=run_upkeep, args=(workspace, edition_path, model)
        )
        process.start()
        return process

    running = started()

    def supervise() -> None:
        nonlocal running
        while not edition_path.exists():
            if stopping.wait(POLL_SECONDS):
                return
            if not running.is_alive() and not edition_path.exists():
                has_failed.set()
                os.kill(os.getpid(), signal.SIGTERM)
                return
        threading.Thread(target=announce, daemon=True).start()
        while not stopping.wait(1):
            if not running.is_alive():
                notices.warning("Upkeep has stopped, and is started again.")
                running = started()

    if os.name == "posix":
        signal.signal(signal.SIGURG, lambda *_: None)
        threading.Thread(target=_keep_waking, args=(threading.get_ident(), stopping), daemon=True).start()
    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        running.terminate()
        running.join(DRAIN_SECONDS)
        running.kill()
        if has_failed.is_set():
            sys.exit(2)


def _keep_waking(main_thread: int, stopping: threading.Event) -> None:
    """Handlers run in the main thread, where Granian would sleep through a signal that another one took."""
    while not stopping.wait(1):
        signal.pthread_kill(main_thread, signal.SIGURG)
