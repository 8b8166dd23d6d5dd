"""An edition is what upkeep hands to the workers: a revision of the store, a model and the settings."""

import hashlib
from pathlib import Path
from typing import Self

import msgspec

from shelfwise.core.files import atomically
from shelfwise.engine.config import Config
from shelfwise.folder.config_file import ServingConfig
from shelfwise.ingest.options import ImportOptions
from shelfwise.snapshot.plan import Plan

EVENT_KEYS = "event keys"  # the name under which they are kept beside the snapshot


class Setup(msgspec.Struct, frozen=True):
    """Each one that was served is kept under its hash, for replays."""

    config: Config
    serving: ServingConfig
    importing: ImportOptions
    plan: Plan

    def save(self, workspace: Path) -> str:
        text = msgspec.json.encode(self)
        name = hashlib.sha256(text).hexdigest()[:12]
        if not (path := _path(workspace, name)).exists():
            with atomically(path) as staged:
                staged.write_bytes(text)
        return name

    @classmethod
    def load(cls, workspace: Path, name: str) -> Self:
        return msgspec.json.decode(_path(workspace, name).read_bytes(), type=cls)


class Edition(msgspec.Struct, frozen=True):
    stamp: str  # of the revision
    setup: str
    release: str  # the model that was asked for
    model: str  # the one that could be loaded

    @property
    def is_stand_in(self) -> bool:
        return not self.model.startswith(self.release)  # Every version of `rules` begins so.

    def publish(self, path: Path) -> None:
        with atomically(path) as staged:
            staged.write_bytes(msgspec.json.encode(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        return msgspec.json.decode(path.read_bytes(), type=cls)


def _path(workspace: Path, name: str) -> Path:
    return workspace / "setups" / f"{name}.json"
