"""Models on disk, as JSON and arrays."""

from pathlib import Path

import msgspec

from shelfwise.core.bundles import read_bundle, write_bundle
from shelfwise.core.errors import InputError
from shelfwise.core.files import atomically
from shelfwise.features.groups import feature_names
from shelfwise.ranking.forest import Forest
from shelfwise.ranking.model import Model, Recipe
from shelfwise.store.models import DESCRIPTION, mark_newest, model_ids

FORMAT = 1


class _Header(msgspec.Struct):
    format: int


class _Description(_Header):
    recipe: Recipe
    learned: bool


def save_model(model: Model, models: Path) -> None:
    """Keep the model, and make it the newest."""
    with atomically(models / model.id) as staged:
        staged.mkdir()
        description = _Description(FORMAT, model.recipe, learned=model.forest is not None)
        (staged / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(description)))
        if model.forest:
            write_bundle(model.forest, staged)
    mark_newest(model.id, models)


def load_model(model_id: str, models: Path) -> Model:
    known = model_ids(models)
    if model_id not in known:
        raise InputError(
            f"There is no model {model_id!r}. This workspace has: {', '.join(known) or 'none yet'}."
        )
    folder = models / model_id
    try:
        text = (folder / DESCRIPTION).read_bytes()
        if msgspec.json.decode(text, type=_Header).format > FORMAT:
            raise InputError(f"{folder} was written by a newer shelfwise. Upgrade to use it.")
        description = msgspec.json.decode(text, type=_Description)
        model = Model(description.recipe, read_bundle(Forest, folder) if description.learned else None)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder} is damaged ({error}). Run `shelfwise train` again.") from error
    if model.id != model_id or model.recipe.features != feature_names(model.recipe.plan):
        raise InputError(f"{folder} is not the model that its name says. Run `shelfwise train` again.")
    return model
