"""A store together with its journal. SQL is loaded only for a workspace that has been served."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from shelfwise.core.durations import now
from shelfwise.core.errors import InputError, NotFoundError, ShelfwiseError
from shelfwise.core.progress import notices
from shelfwise.ingest.folding import fold
from shelfwise.store.manifest import URL_SETTING
from shelfwise.store.store import Store

if TYPE_CHECKING:
    from shelfwise.store.sql import Sql


def open_store(workspace: Path) -> Store:
    """With everything that a server has acknowledged, as far as the journal can be reached."""
    store = Store.open(workspace / "store")
    try:
        with connected(store) as sql:
            if sql:
                catch_up(store, sql)
    except (ShelfwiseError, OSError) as error:
        notices.warning(f"{error}\nGoing on without what a server was sent since its last refresh.")
    return store


def store_at(workspace: Path, stamp: str | None) -> Store:
    """As of a revision or, with none, with all that a server has acknowledged."""
    store = Store.open(workspace / "store").as_of(stamp) if stamp else open_store(workspace)
    if store is None:
        raise NotFoundError("That revision of the data is no longer kept.")
    return store


@contextmanager
def connected(store: Store) -> Iterator["Sql | None"]:
    if not store.manifest.is_served:
        yield None
        return
    from shelfwise.store.sql import Sql

    with closing(Sql.of(store)) as sql:
        sql.require_own(store)
        yield sql


def catch_up(store: Store, sql: "Sql") -> None:
    if sql.journal.last() > store.revision.watermark:
        with store.writing():
            fold(store, sql.journal.after(store.revision.watermark), sql.logs.records, now())


def start_journal(store: Store) -> None:
    """Set the database up for a server. An empty PostgreSQL database takes over from the SQLite files."""
    from shelfwise.store.sql import Sql

    with closing(Sql.of(store)) as sql, closing(Sql.in_files(store)) as files, store.writing():
        database = sql.journal.database
        is_empty = database.version() is None or sql.journal.owner() is None
        is_moving = is_empty and database.path is None and files.journal.database.version() is not None
        if is_empty and (is_moving or not store.manifest.is_served):
            sql.migrate(store)
            if is_moving:
                files.journal.close_for_good()
                fold(store, files.journal.after(store.revision.watermark), files.logs.records, now())
            if database.path is None and files.logs.database.version():
                files.logs.copy_to(sql.logs)
            sql.journal.begin(store.revision.watermark)
        elif not store.manifest.is_served and sql.journal.owner() != store.manifest.id:
            raise InputError(
                f"The database at {URL_SETTING} is another workspace's. Give each one an empty one."
            )
        sql.require_own(store)
        store.amend(is_served=True)
        if database.path is None:
            for file in store.folder.glob("*.db*"):
                file.unlink()
