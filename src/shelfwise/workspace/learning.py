"""The verbs that learn: from the log, and from what one user says."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock
from msgspec.structs import replace

from shelfwise.core.durations import describe_duration, now
from shelfwise.core.errors import ShelfwiseError
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.core.ids import index_of, known_items
from shelfwise.core.progress import Progress, notices
from shelfwise.core.settings import require_between, require_one_of
from shelfwise.engine.onboarding import (
    Answer,
    chosen_answers,
    readable_profile,
    stated_profile,
    updated_profile,
)
from shelfwise.features.sequence import sequence_names
from shelfwise.folder.indexing import rebuild
from shelfwise.folder.preparing import prepared
from shelfwise.folder.surveys import read_prompts
from shelfwise.ingest.folding import with_profiles
from shelfwise.models.registry import RANKERS
from shelfwise.ranking.storage import save_model, save_version
from shelfwise.ranking.value import DEFAULT_WEIGHTS
from shelfwise.releases.artifacts import write_origin
from shelfwise.selection.backtest import Backtest, backtest
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import counted_as
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.snapshot.storage import sweep_staging
from shelfwise.store.models import Dataset, mark_newest
from shelfwise.training import trainer
from shelfwise.training.surveys.prompts import prompts_in
from shelfwise.workspace.answers import LONGEST_LIST, MOST_GIVEN_ITEMS
from shelfwise.workspace.engines import open_folder
from shelfwise.workspace.ids import id_series, one_id
from shelfwise.workspace.reports import Training

MOST_PERIODS = 52
CHECKPOINTS = "checkpoints"
NOTHING_TO_BUILD_ON = "Surveys: the answers wait until the log is long enough for a model to build on."


class Learning:
    def __init__(self, path: Path, progress: Progress) -> None:
        self._path, self._progress = path, progress

    def train(self, additions: Sequence[str] = ()) -> Training:
        folder = open_folder(self._path)
        folder.config = replace(folder.config, training=folder.config.training.adding(*additions).spelt_out())
        with self._progress.task("Reading the log"):
            ledger = Ledger.read(folder.store, folder.config.catalog.leave_out)
            shop, impressions, audit = prepared(folder, ledger)
            plan = shop.plan
            actions = sorted(set(ledger.events["type"].unique()) - {*NEGATIVE_TYPES, shop.plan.target})
            surveys, moment = folder.config.surveys, now()
            prompts = prompts_in(ledger, read_prompts(folder.store, surveys, moment), surveys)
            del ledger
        heads = [*DEFAULT_WEIGHTS, plan.target, *actions]
        sides = [f"{own}.{head}" for own in (*RANKERS, *folder.config.training.rankers) for head in heads]
        for name in folder.config.value.keys() - sides:
            require_one_of([*heads, *sequence_names(plan)], name, "head in [value] called")
        trained = trainer.train(shop, folder.config, self._progress, prompts, self._path / CHECKPOINTS)
        with self._progress.task("Saving"), FileLock(self._path / "train.lock"):
            sweep_staging(folder.models)
            folder.snapshots.save(snapshot_of(shop), plan)
            if trained.model and (span := folder.store.span):
                save_model(trained.model, span[1], folder.models)
                dataset = Dataset(
                    folder.store.revision, *span, trained.cuts, trained.examples, trained.positives, moment
                )
                write_origin(folder, trained.model, dataset, trained.surveys, trained.findings)
                mark_newest(trained.model.id, folder.models)  # Last, so that a candidate has its papers.
            else:
                save_version(folder.config.rules, folder.models)
            shutil.rmtree(self._path / CHECKPOINTS, ignore_errors=True)
        if trained.model and trained.model.additions.retrievers:
            try:
                rebuild(folder, folder.model(trained.model.id), self._progress)
            except ShelfwiseError as error:
                notices.warning(
                    f"{error} The model is kept. Run `shelfwise index rebuild` when that is mended."
                )
        return Training(
            model=(trained.model or folder.config.rules).id,
            learned=trained.model is not None,
            target=plan.target,
            stronger=tuple(name for name in actions if name in counted_as(plan.target)),
            weaker=tuple(name for name in actions if name not in counted_as(plan.target)),
            top_rating=plan.top_rating,
            horizon=describe_duration(plan.horizon),
            repeats=plan.repeats,
            cuts=trained.cuts,
            examples=trained.examples,
            positives=trained.positives,
            heads=trained.model.recipe.weights
            if trained.model and len(trained.model.recipe.weights) > 1
            else {},
            findings=(
                *(audit.findings() if impressions else ()),
                *trained.findings,
                *([trained.surveys.finding] if trained.surveys else ()),
                *([NOTHING_TO_BUILD_ON] if prompts is not None and not trained.model else ()),
            ),
        )

    def evaluate(self, periods: int, top: int) -> Backtest:
        require_between(1, MOST_PERIODS, periods, "periods")
        require_between(1, LONGEST_LIST, top, "top")
        folder = open_folder(self._path)
        ledger = Ledger.read(folder.store, folder.config.catalog.leave_out)
        return backtest(ledger, folder.config, folder.models, periods, top, self._progress)

    def profile(
        self,
        user: str,
        answers: Mapping[str, str | Sequence[str]],
        picks: Sequence[str],
        exclude: Sequence[str],
        reset: bool,
    ) -> dict[str, Any]:
        """With nothing to add, only read the profile."""
        folder = open_folder(self._path)
        moment = now()
        [user_id] = one_id(user)
        pick_ids = id_series(picks)
        require_between(0, MOST_GIVEN_ITEMS, len(pick_ids), "the number of picks")
        chosen = [*chosen_answers(folder.config.questionnaire, answers), Answer(exclude=tuple(exclude))]
        with folder.store.writing():
            known_items(pick_ids, index_of(folder.items["item_id"]))
            profiles = folder.store.profiles()
            is_own = profiles["user_id"] == user_id
            old = {} if reset or not is_own.any() else profiles.filter(is_own).row(0, named=True)
            stated, warnings = stated_profile(chosen, folder.items)
            new = updated_profile(old, stated)
            for warning in warnings:
                notices.warning(warning)
            if answers or exclude or reset or len(pick_ids):
                events = pick_ids.to_frame("item_id").with_columns(
                    user_id=pl.lit(user_id), timestamp=pl.lit(moment, pl.Int64), type=pl.lit("pick")
                )
                folder.store.commit(
                    events=events if events.height else None,
                    profiles=with_profiles(profiles, [new | {"user_id": user_id, "updated_at": moment}]),
                    now=moment,
                )
        return readable_profile(new)
