"""The releases that a server must have ready, and their editions."""

from pathlib import Path
from typing import NamedTuple, Self

from shelfwise.core.errors import InputError, UnavailableError
from shelfwise.folder.folder import Folder
from shelfwise.ranking.model import Model, rules_model
from shelfwise.ranking.storage import save_version
from shelfwise.releases.loading import forced_composer
from shelfwise.releases.standing import PLAIN_RULES, SHADOW, Release, Standing
from shelfwise.serving.editions import Setup
from shelfwise.serving.faults import report
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.storage import EVENT_KEYS
from shelfwise.store.models import RULES
from shelfwise.store.records import Edition


class Lineup(NamedTuple):
    served: tuple[Release, ...]  # the live one, a canary, and those that stand by so a rollback loads nothing
    shadowed: Release | None

    @classmethod
    def of(cls, standing: Standing) -> Self:
        trial = standing.trial
        canary = [trial.release] if trial and trial.kind != SHADOW else []
        standing_by = [standing.fallback, PLAIN_RULES] if standing.since else []
        served = {own.name: own for own in (standing.live, *canary, *standing_by)}
        return cls(tuple(served.values()), trial.release if trial and not canary else None)

    @property
    def releases(self) -> list[Release]:
        return [*self.served, *filter(None, [self.shadowed])]


def editions_of(folder: Folder, lineup: Lineup) -> tuple[dict[str, Edition], tuple[Path, ...]]:
    """By release, and the files that were built for them."""
    snapshots, editions, plans = folder.snapshots, {}, list[Plan]()
    for release in lineup.releases:
        model, is_stand_in = _model(folder, release, plans[0] if plans else None)
        if (plan := model.recipe.plan) not in plans:
            plans.append(plan)
            snapshots.current(plan)
        setup = Setup(*folder.settings, plan, release, forced_composer()).save(folder.path)
        editions[release.name] = Edition(
            folder.store.revision.stamp, setup, release.name, model.id, is_stand_in
        )
    snapshots.event_keys()
    files = (*map(snapshots.path, plans), snapshots.path(EVENT_KEYS))
    if not all(path.exists() for path in files):
        raise UnavailableError(f"The snapshot could not be kept in {snapshots.folder}. Is the disk full?")
    return editions, files


def _model(folder: Folder, release: Release, live_plan: Plan | None) -> tuple[Model, bool]:
    if release == PLAIN_RULES and live_plan:  # Standing by, it shares the live release's snapshot.
        save_version(folder.config.rules, folder.models)
        return rules_model(folder.config.rules, live_plan), False
    try:
        return folder.model(release.model), False
    except InputError as error:
        report(f"The rules scorer stands in for {release.name}", error)
        return folder.model(RULES), True
