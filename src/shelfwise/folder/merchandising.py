"""Hiding and pinning items by hand. Both act at once, on a running server too."""

from pathlib import Path

import polars as pl
import tomlkit
from filelock import FileLock

from shelfwise.candidates.business import BusinessConfig
from shelfwise.core.durations import now
from shelfwise.core.files import atomically
from shelfwise.core.ids import index_of, known_items
from shelfwise.core.settings import checked
from shelfwise.folder import config_file
from shelfwise.folder.journals import open_store
from shelfwise.ingest.changes import changed_items
from shelfwise.store.entries import Entry


def hide(workspace: Path, item_ids: pl.Series, hidden: bool) -> None:
    store = open_store(workspace)
    with store.writing():
        known_items(item_ids, index_of(known := store.item_ids()))
        change = Entry(now(), items=[{"item_id": own, "hidden": hidden} for own in item_ids])
        store.commit(items=changed_items(store.items(), known, [change]), now=now())


def pin(workspace: Path, item_ids: pl.Series, pinned: bool) -> None:
    """In the config's [business], whose comments and layout are kept."""
    if pinned:
        known_items(item_ids, index_of(open_store(workspace).item_ids()))
    path = (workspace / config_file.NAME).resolve()
    with FileLock(workspace / "config.lock"):
        pins = config_file.read_sections(workspace).get("business", {}).get("pins", [])
        pins = (
            list(dict.fromkeys([*pins, *item_ids]))
            if pinned
            else [own for own in pins if own not in item_ids]
        )
        checked({"pins": pins}, BusinessConfig, "The pins")
        document = tomlkit.parse(path.read_text("utf-8-sig"))
        document.setdefault("business", {})["pins"] = pins
        with atomically(path) as staged:
            staged.write_text(tomlkit.dumps(document), "utf-8")
            staged.chmod(path.stat().st_mode)
