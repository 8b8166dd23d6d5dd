"""The files through which upkeep hands an edition and its settings to the workers."""

import hashlib
from pathlib import Path
from typing import Self

import msgspec

from shelfwise.core.files import atomically
from shelfwise.engine.config import Config
from shelfwise.folder.config_file import ServingConfig
from shelfwise.ingest.options import ImportOptions
from shelfwise.snapshot.plan import Plan
from shelfwise.store.records import Edition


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


def publish(edition: Edition, path: Path) -> None:
    with atomically(path) as staged:
        staged.write_bytes(msgspec.json.encode(edition))


def published_at(path: Path) -> Edition:
    return msgspec.json.decode(path.read_bytes(), type=Edition)


def _path(workspace: Path, name: str) -> Path:
    return workspace / "setups" / f"{name}.json"
