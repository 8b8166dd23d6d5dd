"""The server's background process: it folds the journal, builds snapshots, tidies and starts retraining."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shelfwise.core.durations import now, parse_duration
from shelfwise.core.errors import InputError, UnavailableError
from shelfwise.core.files import Watched, version_of
from shelfwise.core.progress import notices
from shelfwise.folder import config_file
from shelfwise.folder.folder import Folder, WorkspaceSettings, read_settings
from shelfwise.folder.journals import catch_up
from shelfwise.ranking.model import Model
from shelfwise.ranking.storage import load_model
from shelfwise.serving.editions import EVENT_KEYS, Edition, Setup
from shelfwise.serving.faults import report
from shelfwise.serving.retraining import Retraining
from shelfwise.snapshot.event_keys import EventKeys
from shelfwise.store.manifest import MANIFEST_NAME, Revision
from shelfwise.store.models import RULES
from shelfwise.store.retention import forget_revisions
from shelfwise.store.sql import Sql
from shelfwise.store.store import Store

BACKLOG_BYTES = 16 * 2**20  # of unfolded entries, at which a refresh comes early
TIDY_SECONDS = 60
MODEL_RETRY_SECONDS = 2
EDIT_SECONDS = 0.05


class Published(NamedTuple):
    edition: Edition
    revision: Revision
    files: tuple[Path, ...]


class Upkeep:
    def __init__(self, workspace: Path, edition_path: Path, release: str) -> None:
        self._workspace, self._edition_path, self._release = workspace, edition_path, release
        self._store = Watched(workspace / "store" / MANIFEST_NAME, lambda: Store.open(workspace / "store"))
        self._sql, self._retraining = Sql.of(self._store()), Retraining(workspace)
        self._config_version, self._settings = (
            version_of(workspace / config_file.NAME),
            read_settings(workspace),
        )
        self._behind_since: float | None = None
        self._tried_model = self._tidied = time.monotonic()
        self._followed = 0  # every worker has long had the journal up to here
        self._published = self._publish(self._settings)

    def tick(self) -> None:
        for chore in self._follow_config, self._refresh_if_due, self._tidy_if_due, self._retrain_if_due:
            try:
                chore()
            except Exception as error:
                report(f"{chore.__qualname__} failed", error)

    def stop(self) -> None:
        self._retraining.stop()
        self._sql.close()

    def refresh(self) -> None:
        self._behind_since = None
        self._published = self._publish(self._settings)

    def tidy(self, moment: int) -> None:
        store, serving = Store.open(self._workspace / "store"), self._settings.serving
        in_use = self._published.revision
        forget_revisions(store, min(moment - parse_duration(serving.keep_inputs), in_use.made_at + 1))
        self._sql.journal.forget(min(store.manifest.revisions[0].watermark, self._followed))
        self._sql.logs.forget(moment - parse_duration(serving.keep_logs))
        self._followed = in_use.watermark

    def _follow_config(self) -> None:
        """Settings that can't be served leave the last good ones in place."""
        if (version := version_of(self._workspace / config_file.NAME)) != self._config_version:
            time.sleep(EDIT_SECONDS)  # An editor may empty the file before it writes it.
            if version == version_of(self._workspace / config_file.NAME):
                try:
                    settings = read_settings(self._workspace)
                    self._published, self._settings = self._publish(settings), settings
                except InputError as error:
                    notices.warning(f"The changed config is not used. {error}")
                self._config_version = version

    def _refresh_if_due(self) -> None:
        store, published, moment = self._store(), self._published, time.monotonic()
        since = [own for own in store.manifest.revisions if own.number > published.revision.number]
        # An import, an erasure or a restore is taken up at once. The journal's entries are in the tails.
        if not all(own.is_fold for own in since) or not all(path.exists() for path in published.files):
            return self.refresh()
        if published.edition.is_stand_in and moment - self._tried_model >= MODEL_RETRY_SECONDS:
            self._tried_model = moment
            with suppress(InputError):
                load_model(self._release, self._workspace / "models")
                return self.refresh()
        if backlog := self._sql.journal.bytes_after(published.revision.watermark):
            self._behind_since = self._behind_since or moment
            if (
                backlog >= BACKLOG_BYTES
                or moment - self._behind_since >= self._settings.serving.refresh_seconds
            ):
                self.refresh()
        return None

    def _tidy_if_due(self) -> None:
        if time.monotonic() - self._tidied >= TIDY_SECONDS:
            self._tidied = time.monotonic()
            self.tidy(now())

    def _retrain_if_due(self) -> None:
        if (serving := self._settings.serving).retrain:
            self._retraining.start_if_due(
                parse_duration(serving.retrain_every), self._published.revision.made_at
            )

    def _publish(self, settings: WorkspaceSettings) -> Published:
        store = Store.open(self._workspace / "store")
        try:
            catch_up(store, self._sql.journal)
        except UnavailableError as error:
            report("The journal can't be folded in", error)
        folder = Folder(self._workspace, store, settings)
        folder.check_settings()
        model, snapshots = self._model(folder), folder.snapshots
        plan = model.recipe.plan
        snapshots.current(plan)
        if not snapshots.path(EVENT_KEYS).exists():
            snapshots.save(EventKeys.of(store), EVENT_KEYS)
        files = snapshots.path(plan), snapshots.path(EVENT_KEYS)
        if not all(path.exists() for path in files):
            raise UnavailableError(f"The snapshot could not be kept in {snapshots.folder}. Is the disk full?")
        setup = Setup(*settings, plan).save(self._workspace)
        edition = Edition(store.revision.stamp, setup, self._release, model.id)
        edition.publish(self._edition_path)
        return Published(edition, store.revision, files)

    def _model(self, folder: Folder) -> Model:
        try:
            return folder.model(self._release)
        except InputError as error:
            report("The rules scorer answers in place of the model", error)
            return folder.model(RULES)
