"""What the server's child processes run. Each imports its heavy modules itself, and none is forked."""

import gc
import logging
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from shelfwise.core.errors import ShelfwiseError
from shelfwise.core.progress import notices

TICK_SECONDS = 0.1
POLL_SECONDS = 0.02  # for the first edition
DRAIN_SECONDS = 20
NICENESS = 10
LOAD_SECONDS = 600  # that a worker waits for upkeep to replace a snapshot that has gone


def run_upkeep(workspace: Path, edition_path: Path, model: str | None) -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)  # On Linux it holds for this thread and those that it starts, so it comes first.
    _become_child()
    from shelfwise.serving.upkeep import Upkeep

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        upkeep = Upkeep(workspace, edition_path, model)
    except (ShelfwiseError, OSError) as error:
        notices.error(f"error: {error}")
        sys.exit(2)
    try:
        while True:
            time.sleep(TICK_SECONDS)
            upkeep.tick()
    finally:
        upkeep.stop()
        if not _parent().is_alive():
            shutil.rmtree(edition_path.parent, ignore_errors=True)


def load_worker(workspace: Path, edition_path: Path, model: str | None) -> Any:
    _become_child()
    from shelfwise.server.app import create_app
    from shelfwise.serving.service import Service

    # Kernels give up the GIL dozens of times a page. By default, each could wait 5 ms to get it back.
    sys.setswitchinterval(0.0002)
    while not edition_path.exists():
        time.sleep(POLL_SECONDS)
    deadline = time.monotonic() + LOAD_SECONDS
    while True:
        try:
            app = create_app(Service(workspace, edition_path, model))
            break
        except (ShelfwiseError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(TICK_SECONDS)
    app.on_startup.append(gc.freeze)  # A full collection would walk every imported object, for 50 ms.
    return app


def _become_child() -> None:
    """Give notices, and end with the parent even if that is killed."""
    # The terminal sends it to all, and the parent ends each in turn. Granian takes it over in a ready worker.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    notices.addHandler(logging.StreamHandler())
    notices.propagate = False

    def end_with_parent() -> None:
        _parent().join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(DRAIN_SECONDS)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _parent() -> multiprocessing.process.BaseProcess:
    return multiprocessing.parent_process() or multiprocessing.current_process()
