"""Which databases a store's journal and request logs are in."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from shelfwise.core.errors import InputError
from shelfwise.store.database import Database
from shelfwise.store.journal import Journal
from shelfwise.store.manifest import JOURNAL_FILE, LOGS_FILE, URL_SETTING
from shelfwise.store.request_logs import RequestLogs
from shelfwise.store.store import Store


class Sql(NamedTuple):
    journal: Journal
    logs: RequestLogs

    @classmethod
    def of(cls, store: Store) -> Self:
        """Nothing is connected to until it is used."""
        if url := os.environ.get(URL_SETTING):
            database = Database.at_url(url, URL_SETTING)
            return cls(Journal(database, store.manifest.id), RequestLogs(database))
        return cls.in_files(store)

    @classmethod
    def in_files(cls, store: Store) -> Self:
        journal = Journal(Database.in_file(store.folder / JOURNAL_FILE), store.manifest.id)
        return cls(journal, logs_in(store.folder))

    def require_own(self, store: Store) -> None:
        """Another database would lack the events that are not folded yet, and nobody would notice."""
        database = self.journal.database
        where = database.path or f"The database at {URL_SETTING}"
        if database.version() is None or self.journal.owner() != store.manifest.id:
            raise InputError(
                f"{where} does not hold the journal of {store.folder.parent}. "
                f"If that is in PostgreSQL, name it with {URL_SETTING}. "
                "If it is lost, `shelfwise restore` copies the rest to a new folder."
            )
        self.migrate(store)
        if self.journal.last() < store.revision.watermark:
            raise InputError(
                f"{where} is older than the workspace. `shelfwise restore` copies that to a new folder."
            )

    def migrate(self, store: Store) -> None:
        for database in {self.journal.database, self.logs.database}:
            if not database.is_current():
                with store.writing():
                    database.migrate()

    def close(self) -> None:
        self.journal.database.close()
        self.logs.database.close()


def logs_in(folder: Path) -> RequestLogs:
    return RequestLogs(Database.in_file(folder / LOGS_FILE))
