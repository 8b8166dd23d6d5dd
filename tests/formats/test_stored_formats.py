"""Each folder here is a workspace as that format stored it. Never write one again: add the next beside it."""

from pathlib import Path
from shutil import copytree

import polars as pl
import pytest

from shelfwise import Workspace
from shelfwise.folder.journals import open_store
from shelfwise.store.manifest import FORMAT
from tests.live import event, ids_in
from tests.worlds import log

HERE = Path(__file__).parent
MODEL, REQUEST = "2dfcbdccdb61", "06643e555c0fb27ba6c57a31a1ed45-home"


@pytest.fixture
def first(tmp_path):
    """A made-up grocer, with u59 erased, a live model, a logged page and one event that is not folded."""
    return Workspace.open(copytree(HERE / "1", tmp_path / "shop"))


def test_todays_format_has_its_workspace():
    assert (HERE / str(FORMAT) / "store/manifest.json").exists()


def test_format_1_keeps_its_events_keys_decisions_and_erasures(first):
    events = open_store(first.folder).events(context=True).collect()
    imported = events.filter(pl.col("event_id").is_null())
    assert (imported.height, imported["user_id"].n_unique(), imported["price"].sum()) == (3643, 59, 14563)
    assert events.drop_nulls("event_id")["event_id", "item_id"].rows() == [
        ("folded", "i1"),
        ("waiting", "i2"),
    ]
    keys = first.keys().select("role", pl.col("revoked").is_null()).rows()
    assert keys == [("app", True), ("app", False), ("admin", True)]
    assert [(own.action, own.who) for own in first.releases.decisions()] == [
        ("gate", "ada"),
        ("promote", "ada"),
    ]
    first.import_data(log([("u59", "i1", 1)]))
    assert first.status().events == events.height


def test_format_1_is_served_by_its_model(first, serve):
    logged = first.replay(REQUEST).logged["item_id"].to_list()
    assert logged[:4] == ["i51", "i39", "i76", "i74"]
    config = first.folder / "shelfwise.toml"
    config.write_text(config.read_text().partition("[serving]")[0])  # `serve` adds that section.
    live = serve(first)
    page = live.post("page", user_id="u1")
    assert (page["model"], page["fallback"], ids_in(page)[:4]) == (MODEL, None, logged[:4])
    assert live.send(event("ann", "i2", event_id="waiting"))["duplicates"] == 1
