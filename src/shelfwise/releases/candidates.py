"""Which release a command is about."""

from typing import NamedTuple

from shelfwise.core.errors import InputError
from shelfwise.folder.config_file import read_sections
from shelfwise.folder.folder import Folder
from shelfwise.pages.composers import GENERATIVE, composer_for
from shelfwise.ranking.model import Model
from shelfwise.ranking.storage import reweighed
from shelfwise.releases.composer_contest import last_contest
from shelfwise.releases.loading import release_of
from shelfwise.releases.standing import Release, Standing
from shelfwise.store.models import NEWEST, RULES, trained_id


class Asked(NamedTuple):
    who: str
    why: str = ""
    model: str | None = None  # else the release on trial, or else the newest model
    compose: str | None = None
    force: bool = False


def candidate_for(asked: Asked, folder: Folder, standing: Standing) -> Release:
    if standing.trial and not (asked.model or asked.compose):
        return standing.trial.release
    model, named = folder.model(asked.model or NEWEST), asked.compose or configured_composer(folder)
    # A composer that has won its place keeps it, unless one is named.
    kept = standing.live.compose and composer_for(standing.live.compose, model.additions)
    if _may_contest(model, standing) and (contest := last_contest(folder, model.id)):
        kept = contest.release.compose
    return release_of(model, folder.config, named or kept)


def awaits_contest(asked: Asked, folder: Folder, standing: Standing, release: Release) -> bool:
    """Whether nothing has said yet if its generator should choose the rows."""
    if asked.compose or configured_composer(folder) or standing.trial:
        return False
    return _may_contest(folder.model(release.model), standing) and not last_contest(folder, release.model)


def _may_contest(model: Model, standing: Standing) -> bool:
    live = standing.live
    return bool(model.additions.generator) and model.id != live.model and live.compose not in GENERATIVE


def variant_for(asked: Asked, folder: Folder, standing: Standing) -> Release:
    """The live model under another composer, or under the weights that the config has now."""
    live = trained_id(standing.live.model)
    model = folder.model(asked.model or live)
    if trained_id(model.id) != live:
        raise InputError("An A/B test is of the live model's composer or weights. For another, use `canary`.")
    if not asked.model and live != RULES:
        model = reweighed(model, folder.config.value, folder.models)
    return release_of(model, folder.config, asked.compose or standing.live.compose)


def configured_composer(folder: Folder) -> str | None:
    name: str | None = read_sections(folder.path).get("pages", {}).get("compose")
    return name
