"""Slow calls. Each runs in a process of its own and leaves a file, so no worker waits and all can read it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from filelock import FileLock, Timeout

from shelfwise.core.durations import MINUTE, now
from shelfwise.core.errors import ConflictError, NotFoundError, ShelfwiseError
from shelfwise.core.files import atomically
from shelfwise.core.progress import SILENT
from shelfwise.workspace.workspace import Workspace

FOLDER = "reports"
STARTING_SECONDS = 10  # that a process may take to reach its lock
BUSY_SHARE = 0.1  # of the time, which keeping one report fresh may take
NICENESS = 10


def _activity(workspace: Workspace, days: int) -> dict[str, Any]:
    steps, placements = workspace.inspect.activity(days)
    return {
        "steps": steps.to_dicts(),
        "placements": placements.to_dicts(),
        "totals": workspace.traffic(days).to_dicts(),
    }


CALLS: dict[str, Callable[..., Any]] = {
    "activity": _activity,
    "audit": lambda workspace: workspace.audit().as_json(),
    "surveys": lambda workspace: workspace.surveys().as_json(),
    "importance": lambda workspace, model: workspace.inspect.importance(model).to_dicts(),
    "trial": lambda workspace, number: workspace.releases.status()["trial"],
    "compare": lambda workspace, minutes: workspace.compare(minutes=minutes).verdict,
    "release": lambda workspace, step, asking: getattr(workspace.releases, step)(**asking),
}

ACTIONS = ("compare", "release")  # the rest are reports


class Result(msgspec.Struct):
    began: int
    ended: int
    value: Any = None
    error: str | None = None
    is_fault: bool = False  # as against there being nothing to report


class Job(NamedTuple):
    last: Result | None
    is_running: bool
    is_awaited: bool  # whether a screen has nothing to show until it ends


class Jobs:
    def __init__(self, workspace: Path) -> None:
        self._workspace, self._folder = workspace, workspace / FOLDER

    def report(self, call: str, *arguments: str | int, keeps: int = MINUTE) -> Job:
        """The last result, at once. If that is stale, another is begun."""
        name = "-".join(map(str, [call, *arguments]))
        last, is_running, _ = job = self.state(name)
        age = max(MINUTE if last.error else keeps, (last.ended - last.began) / BUSY_SHARE) if last else 0
        if is_running or (last and now() - last.ended < age):
            return job
        self._begin(name, call, arguments)
        return Job(last, True, not last)

    def act(self, call: str, *arguments: Any) -> None:
        if self.state(call).is_running:
            raise ConflictError("The one before is still running. Wait for it to end.")
        self._begin(call, call, arguments)

    def state(self, name: str) -> Job:
        is_running, last = self._is_running(name), None
        with suppress(OSError, msgspec.DecodeError):
            last = msgspec.json.decode((self._folder / f"{name}.json").read_bytes(), type=Result)
        return Job(last, is_running, is_running and (not last or name in ACTIONS))

    def run(self, name: str, call: str, arguments: list[Any]) -> None:
        with FileLock(self._folder / f"{name}.lock"):
            began = now()
            if call in ACTIONS:  # What is left to read if this process is killed.
                self._keep(name, Result(began, began, error="It was cut short.", is_fault=True))
            (self._folder / f"{name}.starting").unlink(missing_ok=True)
            try:
                value = CALLS[call](Workspace.open(self._workspace, progress=SILENT), *arguments)
            except Exception as error:
                is_expected = isinstance(error, ShelfwiseError | OSError)
                said = str(error) if is_expected else "It failed. The server's log says why."
                self._keep(name, Result(began, now(), None, said, not isinstance(error, NotFoundError)))
                if not is_expected:
                    raise
            else:
                self._keep(name, Result(began, now(), value))

    def _keep(self, name: str, result: Result) -> None:
        with atomically(self._folder / f"{name}.json") as staged:
            staged.write_bytes(msgspec.json.encode(result))

    def _begin(self, name: str, call: str, arguments: tuple[Any, ...]) -> None:
        self._folder.mkdir(exist_ok=True)
        (self._folder / f"{name}.starting").touch()
        command = [sys.executable, "-P", "-m", __spec__.name, str(self._workspace.absolute())]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        threading.Thread(
            target=process.communicate, args=[msgspec.json.encode([name, call, arguments])], daemon=True
        ).start()

    def _is_running(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            if time.time() - (self._folder / f"{name}.starting").stat().st_mtime < STARTING_SECONDS:
                return True
        try:
            with FileLock(self._folder / f"{name}.lock", timeout=0):
                return False
        except Timeout:
            return True


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    Jobs(Path(sys.argv[1])).run(*msgspec.json.decode(sys.stdin.buffer.read()))
