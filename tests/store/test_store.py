import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from shelfwise.core.errors import InputError
from shelfwise.core.events import EVENT_SCHEMA
from shelfwise.store.schema import ITEM_SCHEMA
from shelfwise.store.store import Counts, Store


def purchases(*rows):
    schema = {"user_id": pl.String, "item_id": pl.String, "timestamp": pl.Int64}
    return pl.DataFrame(rows, schema=schema, orient="row").with_columns(type=pl.lit("purchase"))


@pytest.fixture
def store(tmp_path):
    return Store.create(tmp_path / "a [shop]" / "store")


def test_an_empty_store_has_every_column_and_no_rows(store):
    assert (store.revision.number, store.counts()) == (0, Counts(0, 0, 0))
    assert store.events().select(EVENT_SCHEMA.names()).collect().schema == EVENT_SCHEMA
    assert store.items().schema == ITEM_SCHEMA
    assert store.users().columns == ["user_id"]
    assert store.item_ids().dtype == store.user_ids().dtype == pl.String


def test_dense_ids_are_appended_in_sorted_batches(store):
    store.commit(events=purchases(("zoe", "tea", 1), (None, "mug", 2)))
    store.commit(events=purchases(("ann", "tea", 3)), items=pl.DataFrame({"item_id": ["pot", "bag"]}))

    reopened = Store.open(store.folder)
    assert reopened.item_ids().to_list() == ["mug", "tea", "bag", "pot"]
    assert reopened.user_ids().to_list() == ["zoe", "ann"]
    assert reopened.counts() == Counts(events=3, users=2, items=4)


def test_an_open_store_keeps_its_revision_while_another_commits(store):
    store.commit(events=purchases(("ann", "tea", 1)), items=pl.DataFrame({"item_id": ["tea"]}))
    reader = Store.open(store.folder)

    store.commit(events=purchases(("bob", "mug", 2)), items=pl.DataFrame({"item_id": ["mug", "tea"]}))

    assert (reader.revision.number, reader.events().collect().height, reader.items().height) == (1, 1, 1)
    assert (store.revision.number, store.events().collect().height, store.items().height) == (2, 2, 2)


def test_writers_at_once_lose_nothing(store):
    writers = [Store.open(store.folder) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: writers[n].commit(events=purchases(("ann", f"item{n}", n))), range(4)))

    reopened = Store.open(store.folder)
    assert sorted(reopened.events().collect()["timestamp"]) == [0, 1, 2, 3]
    assert reopened.user_ids().to_list() == ["ann"]


def test_a_time_range_opens_only_the_segments_in_it(store):
    store.commit(events=purchases(("ann", "tea", 1)))
    store.commit(events=purchases(("ann", "tea", 10), ("ann", "tea", 20)))
    (store.folder / "segments" / "000001-events.parquet").unlink()

    assert store.events(between=(5, 15)).collect()["timestamp"].to_list() == [10]


def test_context_of_different_types_comes_back_as_text(store):
    store.commit(events=purchases(("ann", "tea", 1)).with_columns(till=7))
    store.commit(events=purchases(("ann", "tea", 2)).with_columns(till=pl.lit(["web", "app"])))

    assert store.events(context=True).collect()["till"].to_list() == ["7", "web|app"]
    assert "till" not in store.events().collect()


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (lambda path: path.unlink(), "missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:50]), "has 50 bytes"),
        (lambda path: path.write_bytes(bytes(path.stat().st_size)), "no longer a Parquet file"),
    ],
)
def test_a_damaged_segment_is_named(store, damage, finding):
    store.commit(events=purchases(("ann", "tea", 1)))
    damage(store.folder / "segments" / "000001-events.parquet")

    with pytest.raises(InputError, match=f"000001-events.parquet.*{finding}"):
        Store.open(store.folder).events()


@pytest.mark.parametrize(
    ("manifest", "finding"), [(json.dumps({"format": 99}), "format 99.*Upgrade"), ('{"form', "damaged")]
)
def test_a_manifest_that_cannot_be_used_is_explained(store, manifest, finding):
    (store.folder / "manifest.json").write_text(manifest)

    with pytest.raises(InputError, match=finding):
        Store.open(store.folder)


def test_a_store_is_neither_overwritten_nor_imagined(store, tmp_path):
    with pytest.raises(InputError, match="already holds a store"):
        Store.create(store.folder)
    with pytest.raises(InputError, match="shelfwise init"):
        Store.open(tmp_path / "nowhere")


KILLED_IMPORT = """
import os, signal, sys
from pathlib import Path
from shelfwise.ingest.importer import import_tables
from shelfwise.ingest.options import ImportOptions
from shelfwise.store.store import Store

folder, log, last_file = sys.argv[1:]

def die_before_rename(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(last_file):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_before_rename)
store = Store.open(Path(folder))
import_tables(store, events=[log], options=ImportOptions(), rejects_folder=Path(log).parent)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("last_file", ["events.parquet", "manifest.json"])
def test_a_killed_import_changes_nothing_and_is_swept_away(store, tmp_path, last_file):
    store.commit(events=purchases(("ann", "tea", 1)))
    before = {path.name for path in store.folder.rglob("*")} | {"write.lock"}
    log = tmp_path / "log.csv"
    log.write_text("user_id,item_id,timestamp\nbob,mug,2024-03-01\n")

    child = subprocess.run([sys.executable, "-c", KILLED_IMPORT, store.folder, log, last_file], check=False)

    assert child.returncode == -signal.SIGKILL
    assert {path.name for path in store.folder.rglob("*")} - before
    survivor = Store.open(store.folder)
    assert survivor.events().collect()["item_id"].to_list() == survivor.item_ids().to_list() == ["tea"]

    survivor.commit(events=purchases(("ann", "tea", 2)))
    assert {path.name for path in store.folder.rglob("*")} - before == {"000002-events.parquet"}
    assert survivor.counts() == Counts(events=2, users=1, items=1)
