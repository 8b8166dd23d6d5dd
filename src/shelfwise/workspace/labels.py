"""The verbs about labels: auditing them, and exporting them with their features."""

from contextlib import suppress

from shelfwise.core.errors import ShelfwiseError
from shelfwise.evaluation.audit import Delivery
from shelfwise.folder.journals import connected
from shelfwise.store.store import Store


def delivery_of(store: Store) -> Delivery:
    """Opening the store has said so already, if the database can't be reached."""
    with suppress(ShelfwiseError), connected(store) as sql:
        return Delivery(sql.logs.rollups() if sql else None)
    return Delivery()
