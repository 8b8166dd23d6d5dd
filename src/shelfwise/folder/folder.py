"""A workspace's config, store and models, as they are now."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from shelfwise.candidates.business import policy_of
from shelfwise.core.conditions import column_named
from shelfwise.core.settings import checked
from shelfwise.engine.config import Config
from shelfwise.folder import config_file
from shelfwise.folder.config_file import ReleaseConfig, ServingConfig
from shelfwise.ingest.options import ImportOptions
from shelfwise.ranking.model import Model, rules_model
from shelfwise.ranking.storage import find_model
from shelfwise.snapshot.ledger import NEVER, Ledger, read_items
from shelfwise.snapshot.parts import SNAPSHOTS
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.storage import SnapshotFolder
from shelfwise.store.store import Store


class WorkspaceSettings(NamedTuple):
    config: Config
    serving: ServingConfig
    importing: ImportOptions
    releasing: ReleaseConfig


def read_settings(path: Path) -> WorkspaceSettings:
    sections, where = config_file.read_sections(path), str(path / config_file.NAME)
    sections = {name: own for name, own in sections.items() if name not in ("import", "release")}
    serving = checked(sections.pop("serving", {}), ServingConfig, f"{where}, [serving]")
    return WorkspaceSettings(
        checked(sections, Config, where),
        serving,
        config_file.import_options(path, {}),
        config_file.release_config(path),
    )


class Folder:
    def __init__(self, path: Path, store: Store, settings: WorkspaceSettings) -> None:
        self.path, self.models, self.store, self.config = path, path / "models", store, settings.config
        self.settings = settings

    def check_settings(self) -> None:
        """Raise now what a request would: a rule or a field that names a column which the catalog lacks."""
        policy_of(self.config.business, lambda: self.items, 0)
        for question in self.config.surveys.all_questions().values():
            if question.about != "item":
                column_named(question.about, self.items.schema)
        for _, setting in self.config.named_settings():
            policy_of(setting.business, lambda: self.items, 0)
            for name in setting.fields or ():
                column_named(name, self.items.schema)

    @cached_property
    def snapshots(self) -> SnapshotFolder:
        return SnapshotFolder(self.path / SNAPSHOTS, self.store, self.config.scope)

    @cached_property
    def items(self) -> pl.DataFrame:
        return read_items(self.store, self.config.catalog.leave_out)

    def read_ledger(self, until: int = NEVER) -> Ledger:
        return Ledger.read(self.store, self.config.scope, until)

    def model(self, model_id: str, plan: Plan | None = None) -> Model:
        stored = find_model(model_id, self.config.rules, self.config.value, self.models)
        if isinstance(stored, Model):
            return stored
        return rules_model(stored, plan or self.snapshots.plan(self.config.learning))
