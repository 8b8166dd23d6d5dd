"""Snapshots on disk. They are only a cache of the store, so one that is missing or damaged is built again."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl

from shelfwise.core.bundles import read_bundle, write_bundle
from shelfwise.core.files import atomically
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import LearningConfig, Plan, fit_plan
from shelfwise.snapshot.snapshot import Snapshot, shop_of, snapshot_of
from shelfwise.store.store import Store

FORMAT = 1


@dataclass(frozen=True)
class SnapshotFolder:
    """A snapshot's name says how many of the store's commits it has read, and how it read them."""

    folder: Path
    store: Store
    left_out: tuple[str, ...]

    def plan(self, learning: LearningConfig) -> Plan:
        """The plan that fits the store as it is now."""
        path = self._path(learning) / "plan.json"
        with suppress(OSError, ValueError):
            return msgspec.json.decode(path.read_bytes(), type=Plan)
        plan = fit_plan(self._ledger, learning)
        with suppress(OSError), atomically(path) as staged:
            staged.write_bytes(msgspec.json.encode(plan))
        return plan

    def current(self, plan: Plan) -> Snapshot:
        with suppress(OSError, ValueError, EOFError, pl.exceptions.PolarsError):
            return read_bundle(Snapshot, self._path(plan))
        snapshot = snapshot_of(shop_of(self._ledger, plan))
        self.save(snapshot, plan)
        return snapshot

    def save(self, snapshot: Snapshot, plan: Plan) -> None:
        """Keep it, in place of those of earlier revisions. A folder that can't be written keeps nothing."""
        with suppress(OSError), atomically(self._path(plan)) as staged:
            write_bundle(snapshot, staged)
        for folder in self.folder.glob("[0-9]*-*"):
            if int(folder.name.partition("-")[0]) < self.store.revision:
                shutil.rmtree(folder, ignore_errors=True)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger.read(self.store, self.left_out)

    def _path(self, plan: Plan | LearningConfig) -> Path:
        # The last commit tells this store from another one that reached the same revision in this folder.
        reading = msgspec.json.encode([FORMAT, plan, self.left_out, self.store.commits[-1:]])
        return self.folder / f"{self.store.revision}-{hashlib.sha256(reading).hexdigest()[:12]}"
