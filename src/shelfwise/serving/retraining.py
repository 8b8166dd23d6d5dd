"""Scheduled retraining: `shelfwise train` in a process of its own, which changes nothing that is served."""

import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from shelfwise.core.durations import now
from shelfwise.core.progress import notices


class Retraining:
    def __init__(self, workspace: Path) -> None:
        # The time of this file is that of the last run, so restarts and replicas share one schedule.
        self._workspace, self._mark = workspace, workspace / "models" / "retrained"
        self._process: subprocess.Popen[bytes] | None = None

    def start_if_due(self, every: int, changed_at: int) -> None:
        """Nothing is trained unless the store has changed since the last time."""
        if self._process and (status := self._process.poll()) is not None:
            self._process = None
            notices.warning(
                f"Scheduled retraining {'failed' if status else 'is done, and nothing went live'}."
            )
        if not self._mark.exists():
            self._mark.touch()
        if self._process is None and self._is_due(every, changed_at):
            with FileLock(self._mark.with_suffix(".lock")):
                if self._is_due(every, changed_at):
                    self._mark.touch()
                    command = [
                        sys.executable,
                        "-P",
                        "-m",
                        "shelfwise",
                        "train",
                        str(self._workspace.absolute()),
                    ]
                    self._process = subprocess.Popen(command, stdout=sys.stderr)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _is_due(self, every: int, changed_at: int) -> bool:
        last = self._mark.stat().st_mtime_ns // 1000
        return changed_at > last and now() - last >= every
