"""Which release answers whom."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from shelfwise.core.errors import InputError
from shelfwise.releases.decisions import Decisions
from shelfwise.releases.loading import forced_composer
from shelfwise.releases.standing import CANARY, PLAIN_RULES, Release, Standing, rules_are_forced
from shelfwise.serving.faults import report


class Assignment(NamedTuple):
    release: str
    arm: str
    is_in_trial: bool = False


class Routing:
    """It follows the decisions, unless a model was named for this server or the rules are forced."""

    def __init__(self, workspace: Path, model: str | None) -> None:
        named = PLAIN_RULES if rules_are_forced() else Release(model) if model else None
        self.decisions = None if named else Decisions(workspace)
        self._runs_trials = not forced_composer()  # Two composers would be one.
        self._standing = Standing(named or PLAIN_RULES)

    def standing(self) -> Standing:
        try:
            self._standing = self.decisions.standing() if self.decisions else self._standing
        except (InputError, OSError) as error:
            report("The last decision can't be read", error)
        return self._standing

    def assign(self, subject: str | None, loaded: Collection[str]) -> Assignment:
        """Until a release is loaded, the one before it answers. One that was rolled back never does."""
        standing = self.standing()
        live, trial = standing.live.name, standing.trial if self._runs_trials else None
        if live not in loaded:
            before = (own.name for own in reversed(standing.earlier) if own.name in loaded)
            return Assignment(next(before, PLAIN_RULES.name), "interim")
        if trial and subject and trial.release.name in loaded and (arm := trial.arm_of(subject)):
            return Assignment(trial.release.name if arm == CANARY else live, trial.logged(arm), True)
        return Assignment(live, standing.arm)
