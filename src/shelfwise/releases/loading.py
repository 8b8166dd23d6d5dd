"""A release put to work."""

import os

import msgspec
from msgspec.structs import replace

from shelfwise.core.errors import InputError
from shelfwise.core.settings import checked, require_one_of
from shelfwise.engine.config import Config
from shelfwise.engine.loaded import Loaded
from shelfwise.folder.folder import Folder
from shelfwise.pages.composers import COMPOSERS, composer_for
from shelfwise.ranking.model import Model
from shelfwise.ranking.rules import Rules, ScoringConfig
from shelfwise.releases.standing import Release
from shelfwise.snapshot.places import offers_at
from shelfwise.snapshot.plan import Plan

FORCE_COMPOSER = "SHELFWISE_FORCE_COMPOSER"


def release_of(model: Model, config: Config, compose: str | None = None) -> Release:
    require_one_of(COMPOSERS, compose := compose or config.pages.compose, "composer")
    if composer_for(compose, model.additions) != compose:
        raise InputError(
            f"{compose} needs a generator, and {model.id} has none. Use `train --with generator`."
        )
    scoring = model.scorer.config if isinstance(model.scorer, Rules) else config.scoring
    return Release(model.id, compose, msgspec.json.decode(msgspec.json.encode(scoring)))


def config_under(release: Release, config: Config) -> Config:
    if release.compose is None or release.scoring is None:
        return config
    scoring = checked(release.scoring, ScoringConfig, f"The release {release.name}")
    return replace(config, pages=replace(config.pages, compose=release.compose), scoring=scoring)


def forced_composer() -> str | None:
    if name := os.environ.get(FORCE_COMPOSER, "").strip().lower():
        require_one_of(COMPOSERS, name, f"composer, as {FORCE_COMPOSER} has it, called")
    return name or None


def load_release(folder: Folder, release: Release, plan: Plan | None = None) -> Loaded:
    """The rules scorer takes the `plan`, where there is one."""
    model, store = folder.model(release.model, plan), folder.store
    return Loaded(
        config_under(release, folder.config),
        model,
        folder.snapshots.current(model.recipe.plan),
        lambda: folder.items,
        lambda: offers_at(store, folder.items) if store.has_offers else None,
        forced_composer(),
    )
