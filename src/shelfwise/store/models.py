"""Which models a workspace holds: a folder for each, named by its id, and a note of the newest."""

from pathlib import Path

from shelfwise.core.files import atomically

RULES = "rules"  # the scorer that needs no training; each of its versions is kept as rules-HASH
NEWEST = "newest"
DESCRIPTION = "model.json"


def model_ids(models: Path) -> list[str]:
    return sorted(path.parent.name for path in models.glob(f"*/{DESCRIPTION}"))


def newest_model_id(models: Path) -> str | None:
    return (models / NEWEST).read_text().strip() if (models / NEWEST).exists() else None


def mark_newest(model_id: str, models: Path) -> None:
    with atomically(models / NEWEST) as staged:
        staged.write_text(model_id)
