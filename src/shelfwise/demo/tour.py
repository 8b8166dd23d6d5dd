"""The demo, from the files to the last screen."""

import os
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from shelfwise.demo.checking import check
from shelfwise.demo.crowds import Crowds
from shelfwise.demo.groceries import CREDIT, grocery_workspace
from shelfwise.demo.stage import Stage, staged
from shelfwise.simulation.likeness import world_around
from shelfwise.snapshot.ledger import Ledger
from shelfwise.store.store import Store
from shelfwise.workspace.workspace import Workspace

COMPARED = ("ease", "als")
WHO = "the demo"


def run_demo(keep: Path | None, only_check: bool) -> None:
    started = time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Training shares the cores with the server here. Threads that spin while they wait would starve both.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    _say(CREDIT)
    endings = () if only_check else (KeyboardInterrupt,)  # A check that was interrupted has not passed.
    with ExitStack() as stack, suppress(*endings):
        scratch = Path(
            stack.enter_context(TemporaryDirectory(prefix="shelfwise-", ignore_cleanup_errors=True))
        )
        workspace = grocery_workspace(keep or scratch / "demo")
        _say(*workspace.train().lines())
        stage = stack.enter_context(staged(workspace))
        _say(
            f"Ready after {time.monotonic() - started:.0f} s.",
            f"  The dashboard: {stage.sign_in}",
            f"  The shop:      {stage.shop}",
            f"  The admin key, for when the link has expired: {stage.admin_key}",
        )
        if not only_check and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(stage.sign_in)
        stack.enter_context(filled(workspace, stage, COMPARED))
        if only_check:
            _say(*check(stage))
        else:
            _say("Every screen has content now. Ctrl-C ends the demo.")
            _await(threading.Event())


@contextmanager
def filled(workspace: Workspace, stage: Stage, compared: Sequence[str]) -> Iterator[None]:
    """With a release, a leaderboard, a trial, and a candidate that has learned from simulated users."""
    _say("Meanwhile: judging the model at the gate, and comparing others with it.")
    workspace.releases.promote(reason="The first model.", who=WHO)
    workspace.releases.ab(compose="rule", reason="Would a simpler composer do as well?", who=WHO)
    crowds = Crowds(world_around(Ledger.read(Store.open(workspace.folder / "store")), 0, 0), stage.client)
    # The comparison reads the log as it begins, so it is of real events alone.
    threading.Timer(2, crowds.start).start()
    try:
        _say(
            workspace.compare(compared).verdict, "Virtual users are shopping. All that they do is simulated."
        )
        _await(crowds.rushed)
        if crowds.error:
            raise crowds.error
        _say("Training again, with their impressions and their survey answers.")
        workspace.train()
        yield
    finally:
        if crowds.is_alive():
            crowds.stop()


def _await(event: threading.Event) -> None:
    """It wakes now and then, to handle a signal that another thread took."""
    while not event.wait(1):
        pass


def _say(*lines: str) -> None:
    print(*lines, "", sep="\n", flush=True)
