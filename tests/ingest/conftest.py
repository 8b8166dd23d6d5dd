import csv
import itertools
from pathlib import Path

import pytest

from shelfwise.ingest.importer import import_tables
from shelfwise.ingest.options import ImportOptions
from shelfwise.store.store import Store


class Shop:
    """An empty store, and a short way to import into it."""

    def __init__(self, folder):
        self.folder = folder
        self.store = Store.create(folder / "store")
        self._numbers = itertools.count()

    def write(self, content, name=None):
        path = self.folder / (name or f"file{next(self._numbers)}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, events=None, items=None, users=None, offers=None, now=0, **options):
        """Each table is CSV text, a source, or a list of those."""

        def sources(given):
            listed = [] if given is None else given if isinstance(given, list) else [given]
            return [self.write(one) if isinstance(one, str) and "\n" in one else one for one in listed]

        return import_tables(
            self.store,
            events=sources(events),
            items=sources(items),
            users=sources(users),
            offers=sources(offers),
            now=now,
            options=ImportOptions(**options),
            rejects_folder=self.folder / "rejects",
        )

    def events(self, *columns):
        return _values(self.store.events(context=True).collect(), columns)

    def items(self, *columns):
        return dict(zip(self.store.items()["item_id"], _values(self.store.items(), columns), strict=True))

    def offers(self, *columns, at=None):
        return _values(self.store.offers(at), columns)

    @staticmethod
    def rejects(report):
        with Path(report.rejects_path).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


def _values(frame, columns):
    return frame[columns[0]].to_list() if len(columns) == 1 else frame.select(columns).rows()


@pytest.fixture(scope="session")
def new_shop(tmp_path_factory):
    return lambda: Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def shop(new_shop):
    return new_shop()
