"""Models on disk, as JSON and arrays. None is ever changed or removed."""

from pathlib import Path
from typing import cast

import msgspec

from shelfwise.core.bundles import read_bundle, write_bundle
from shelfwise.core.errors import InputError
from shelfwise.core.files import atomically
from shelfwise.features.groups import feature_names
from shelfwise.ranking.forest import Forest
from shelfwise.ranking.model import Model, Recipe, RulesVersion, learned_model
from shelfwise.store.models import DESCRIPTION, RULES, mark_newest, model_ids

FORMAT = 1


class _Header(msgspec.Struct):
    format: int


class _Description(_Header, omit_defaults=True):
    recipe: Recipe | None = None
    rules: RulesVersion | None = None


def save_model(model: Model, models: Path) -> None:
    """Keep a learned model, and make it the newest."""
    with atomically(models / model.id) as staged:
        write_bundle(cast(Forest, model.scorer), staged)
        _describe(_Description(FORMAT, recipe=model.recipe), staged)
    mark_newest(model.id, models)


def save_rules(version: RulesVersion, models: Path) -> None:
    if not (models / version.id).exists():
        with atomically(models / version.id) as staged:
            staged.mkdir()
            _describe(_Description(FORMAT, rules=version), staged)


def load_model(model_id: str, models: Path) -> Model | RulesVersion:
    known, folder = model_ids(models), models / model_id
    if model_id not in known:
        raise InputError(f"There is no model {model_id!r}. This workspace has: {', '.join([RULES, *known])}.")
    try:
        text = (folder / DESCRIPTION).read_bytes()
        if msgspec.json.decode(text, type=_Header).format > FORMAT:
            raise InputError(f"{folder} was written by a newer shelfwise. Upgrade to use it.")
        description = msgspec.json.decode(text, type=_Description)
        recipe = description.recipe
        model = (
            learned_model(recipe, read_bundle(Forest, folder, mapped=False)) if recipe else description.rules
        )
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder} is damaged ({error}). Run `shelfwise train` again.") from error
    if not model or model.id != model_id or (recipe and recipe.features != feature_names(recipe.plan)):
        raise InputError(f"{folder} is not the model that its name says. Run `shelfwise train` again.")
    return model


def _describe(description: _Description, folder: Path) -> None:
    (folder / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(description)))
