"""Which models a workspace holds: a folder for each, named by its id, and a note of the newest."""

from contextlib import suppress
from pathlib import Path

import msgspec

from shelfwise.core.files import atomically
from shelfwise.store.manifest import Revision

RULES = "rules"  # the scorer that needs no training; each of its versions is kept as rules-HASH
NEWEST = "newest"
DESCRIPTION, DATASET = "model.json", "dataset.json"
DECISIONS = "releases"  # the folder, beside that of the models


class Dataset(msgspec.Struct, frozen=True):
    """What a model was trained on. The store keeps the revision, until an erasure or a restore."""

    revision: Revision
    first_event: int
    last_event: int
    cuts: int
    examples: int
    positives: int
    answers_until: int = 0  # it read the survey answers that were stored by then


def trained_id(model_id: str) -> str:
    """The model that this is a version of, or itself."""
    return model_id.partition("-")[0]


def dataset_of(model_id: str, models: Path) -> Dataset | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((models / trained_id(model_id) / DATASET).read_bytes(), type=Dataset)
    return None


def model_ids(models: Path) -> list[str]:
    return sorted(path.parent.name for path in models.glob(f"*/{DESCRIPTION}"))


def newest_model_id(models: Path) -> str | None:
    return (models / NEWEST).read_text().strip() if (models / NEWEST).exists() else None


def mark_newest(model_id: str, models: Path) -> None:
    with atomically(models / NEWEST) as staged:
        staged.write_text(model_id)
