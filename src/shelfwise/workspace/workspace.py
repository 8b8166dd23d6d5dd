"""A folder of data, models and settings, and everything that can be done with it."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.ingest.importer import import_tables
from shelfwise.ingest.reading import Source
from shelfwise.ingest.report import ImportReport
from shelfwise.store.models import model_ids, newest_model_id
from shelfwise.store.store import Store
from shelfwise.workspace import config_file
from shelfwise.workspace.bars import default_progress
from shelfwise.workspace.config_file import Reading
from shelfwise.workspace.reports import Status, Training

if TYPE_CHECKING:
    from shelfwise.selection.backtest import Backtest
    from shelfwise.workspace.session import Session, Who

Sources = Source | Sequence[Source] | None


class Workspace:
    """Every call sees the folder as it is then, whoever changed it."""

    def __init__(self, folder: Path, progress: Progress | None = None) -> None:
        self.folder, self.progress = folder, progress or default_progress()
        self.last_import: ImportReport | None = None

    @classmethod
    def create(
        cls,
        folder: str | Path,
        events: Sources = None,
        items: Sources = None,
        users: Sources = None,
        *,
        progress: Progress | None = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Make a workspace from paths or frames. A `shelfwise.toml` that is already there is kept."""
        workspace = cls(Path(folder).expanduser(), progress)
        folder, config, store = (
            workspace.folder,
            workspace.folder / config_file.NAME,
            workspace.folder / "store",
        )
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder for the workspace.")
        if store.exists() and Store.open(store).revision:
            raise InputError(f"{folder} is a workspace already. Add to it with `shelfwise import`.")
        made = [path for path in (store, config, folder) if not path.exists()]
        try:
            if config in made:
                config_file.write_first(folder, reading)
            if store in made:
                Store.create(store)
            if not (events is None and items is None and users is None):
                workspace.import_data(events, items, users, **reading)
        except BaseException:
            for path in made:
                with suppress(OSError):
                    path.unlink() if path.is_file() else shutil.rmtree(path)
            raise
        return workspace

    @classmethod
    def open(cls, folder: str | Path, *, progress: Progress | None = None) -> Self:
        workspace = cls(Path(folder).expanduser(), progress)
        config_file.read_sections(workspace.folder)
        return workspace

    def import_data(
        self, events: Sources = None, items: Sources = None, users: Sources = None, **reading: Unpack[Reading]
    ) -> ImportReport:
        """Add what is new in these paths or frames: all of it or, on an error, none."""
        with self.progress.task("Importing"):
            self.last_import = import_tables(
                Store.open(self.folder / "store"),
                events=_listed(events),
                items=_listed(items),
                users=_listed(users),
                options=config_file.import_options(self.folder, reading),
                rejects_folder=self.folder / "rejected",
            )
        return self.last_import

    def status(self) -> Status:
        store, models = Store.open(self.folder / "store"), self.folder / "models"
        times = [
            time
            for commit in store.commits
            for time in (commit.first_timestamp, commit.last_timestamp)
            if time is not None
        ]
        first, last = (_iso(min(times)), _iso(max(times))) if times else (None, None)
        counts = store.counts()
        return Status(
            counts.events,
            counts.users,
            counts.items,
            first,
            last,
            store.revision,
            None,
            newest_model_id(models),
            model_ids(models),
        )

    def train(self) -> Training:
        """Fit a model to all the events, and make it the newest."""
        return self._session.train()

    def evaluate(self, periods: int = 3, top: int = 12) -> "Backtest":
        """Backtest the workspace's settings on its last periods, beside simple baselines."""
        return self._session.evaluate(periods, top)

    def recommend(
        self, users: "Who" = None, top: int = 12, *, model: str | None = None, at: datetime | None = None
    ) -> pl.DataFrame:
        """A ranked list for a user id, a list of ids, a file or frame that has them, or with None everyone.

        `at` is the moment that decides which items are published and unexpired. It defaults to now.
        """
        return self._session.recommend(users, top, model, at)

    def pages(
        self,
        users: "Who" = None,
        rows: int | None = None,
        cols: int | None = None,
        *,
        compose: str | None = None,
        row_kinds: Sequence[str] | None = None,
        pinned: Sequence[str] | None = None,
        page: int = 1,
        model: str | None = None,
        at: datetime | None = None,
    ) -> pl.DataFrame:
        """Whole pages, a slot to a row. What is left out comes from the config's [pages] section."""
        shape = {"rows": rows, "cols": cols, "compose": compose, "row_kinds": row_kinds, "pinned": pinned}
        return self._session.pages(users, shape, page, model, at)

    def similar(
        self,
        items: str | Sequence[str],
        kind: str = "alike",
        *,
        user: str | None = None,
        top: int = 12,
        model: str | None = None,
        at: datetime | None = None,
    ) -> pl.DataFrame:
        """Substitutes for the items (`alike`), or complements to them (`together`)."""
        return self._session.similar(items, kind, user, top, model, at)

    def titles(self, item_ids: pl.Series) -> pl.Series:
        """The title of each item, or its id where it has none."""
        titled = Store.open(self.folder / "store").items().drop_nulls("title")
        return item_ids.replace(titled["item_id"], titled["title"])

    @cached_property
    def _session(self) -> "Session":
        from shelfwise.workspace.session import Session  # Loads numba, which importing and status never need.

        return Session(self.folder, self.progress)


def _listed(sources: Sources) -> Sequence[Source]:
    if isinstance(sources, Sequence) and not isinstance(sources, str):
        return sources
    return [] if sources is None else [sources]


def _iso(time: int) -> str:
    return (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time)).isoformat(timespec="seconds")
