"""`kill -9` of every process of a server with two workers, under write load, on both databases."""

import os
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import show
from shelfwise import Workspace
from shelfwise.folder.journals import open_store
from shelfwise.store.sql import URL_SETTING
from tests.crashes import write_through_kills
from tests.servers import Postgres, Server
from tests.worlds import configure, grocer

KILLS = 50


def survivors(name, url):
    with TemporaryDirectory() as scratch:
        workspace = Workspace.create(scratch, *grocer())
        configure(workspace, "[serving]\nrefresh_seconds = 0.1")  # So that kills land in folds too.
        with Server(workspace, "--workers", 2, url=url) as server:
            acknowledged = write_through_kills(server, KILLS, "i1")
        os.environ[URL_SETTING] = url or ""
        stored = open_store(workspace.folder).events().collect()["event_id"].drop_nulls()
    return name, KILLS, len(acknowledged), len(acknowledged - set(stored)), len(stored) - stored.n_unique()


def main():
    with Postgres() as postgres:
        rows = [survivors("SQLite", None), survivors("PostgreSQL", postgres.new_database())]
    show("Crashes", pl.DataFrame(rows, ["database", "kills", "acknowledged", "lost", "twice"], orient="row"))


if __name__ == "__main__":
    main()
