"""Scheduled retraining: `shelfwise train` in a process of its own, and any release that is to follow."""

import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from shelfwise.core.durations import now
from shelfwise.core.progress import notices

_ASKING = ("--model=newest", "--who=the schedule", "--reason=release.automatic is set.")
RELEASING = {
    "after_gate": ("release", "promote", *_ASKING),
    "after_canary": ("release", "canary", "--then-promote", *_ASKING),
}


class Retraining:
    def __init__(self, workspace: Path) -> None:
        # The time of this file is that of the last run, so restarts and replicas share one schedule.
        self._workspace, self._mark = workspace, workspace / "models" / "retrained"
        self._process: subprocess.Popen[bytes] | None = None
        self._is_training = False

    def start_if_due(self, every: int, changed_at: int, automatic: str) -> None:
        """Nothing is trained unless the store has changed since the last time."""
        if self._process and (status := self._process.poll()) is not None:
            self._process = None
            if self._is_training:
                notices.warning(f"Scheduled retraining {'failed' if status else 'has made a candidate'}.")
                if not status and automatic in RELEASING:
                    self._run(*RELEASING[automatic])
        if not self._mark.exists():
            self._mark.touch()
        if self._process is None and self._is_due(every, changed_at):
            with FileLock(self._mark.with_suffix(".lock")):
                if self._is_due(every, changed_at):
                    self._mark.touch()
                    self._run("train")

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _run(self, *command: str) -> None:
        whole = [sys.executable, "-P", "-m", "shelfwise", *command, str(self._workspace.absolute())]
        self._process, self._is_training = subprocess.Popen(whole, stdout=sys.stderr), command == ("train",)

    def _is_due(self, every: int, changed_at: int) -> bool:
        last = self._mark.stat().st_mtime_ns // 1000
        return changed_at > last and now() - last >= every
