"""The verb that learns a model from the log, and stores it."""

from collections.abc import Sequence

from filelock import FileLock
from msgspec.structs import replace

from shelfwise.core.durations import describe_duration, iso, now
from shelfwise.core.errors import ShelfwiseError
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.core.progress import Progress, notices
from shelfwise.core.settings import require_one_of
from shelfwise.engine.config import Config
from shelfwise.features.sequence import sequence_names
from shelfwise.folder.folder import Folder
from shelfwise.folder.indexing import rebuild
from shelfwise.folder.preparing import prepared
from shelfwise.folder.surveys import read_prompts
from shelfwise.models.registry import RANKERS
from shelfwise.ranking.storage import save_model, save_version
from shelfwise.ranking.value import DEFAULT_WEIGHTS
from shelfwise.releases.artifacts import write_origin
from shelfwise.snapshot.ledger import EVER
from shelfwise.snapshot.plan import Plan, counted_as
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.snapshot.storage import sweep_staging
from shelfwise.store.models import Dataset, mark_newest
from shelfwise.training import trainer
from shelfwise.training.surveys.prompts import prompts_in
from shelfwise.workspace.checkpoints import checkpoints_in
from shelfwise.workspace.reports import Training

BOUNDED = "Within memory.events, it learned only from the events since {}."
NOTHING_TO_BUILD_ON = "Surveys: the answers wait until the log is long enough for a model to build on."


def train(folder: Folder, progress: Progress, additions: Sequence[str] = ()) -> Training:
    folder.config = replace(folder.config, training=folder.config.training.adding(*additions).spelt_out())
    with progress.task("Reading the log"):
        ledger = folder.read_ledger()
        shop, impressions, audit = prepared(folder, ledger)
        plan = shop.plan
        actions = sorted(set(ledger.events["type"].unique()) - {*NEGATIVE_TYPES, plan.target})
        surveys, moment = folder.config.surveys, now()
        prompts = prompts_in(ledger, read_prompts(folder.store, surveys, moment), surveys)
        bounded = () if ledger.since == EVER else (BOUNDED.format(iso(ledger.since)),)
        del ledger
    _require_known_heads(folder.config, plan, actions)
    # All that a server would have to build. It comes first, while the fits take no memory.
    with progress.task("Building the snapshot"):
        folder.snapshots.event_keys()
        folder.snapshots.save(snapshot_of(shop), plan)
    with checkpoints_in(folder.path) as checkpoints:
        trained = trainer.train(shop, folder.config, progress, prompts, checkpoints)
        trained = trained._replace(findings=(*bounded, *trained.findings))
        with progress.task("Saving"):
            _save(folder, trained, moment)
    model = trained.model
    if model and model.additions.retrievers:
        try:
            rebuild(folder, folder.model(model.id), progress)
        except ShelfwiseError as error:
            notices.warning(f"{error} The model is kept. Run `shelfwise index rebuild` when that is mended.")
    return Training(
        model=(model or folder.config.rules).id,
        learned=model is not None,
        target=plan.target,
        stronger=tuple(name for name in actions if name in counted_as(plan.target)),
        weaker=tuple(name for name in actions if name not in counted_as(plan.target)),
        top_rating=plan.top_rating,
        horizon=describe_duration(plan.horizon),
        repeats=plan.repeats,
        cuts=trained.cuts,
        examples=trained.examples,
        positives=trained.positives,
        heads=model.recipe.weights if model and len(model.recipe.weights) > 1 else {},
        findings=(
            *(audit.findings() if impressions else ()),
            *trained.findings,
            *([trained.surveys.finding] if trained.surveys else ()),
            *([NOTHING_TO_BUILD_ON] if prompts is not None and not model else ()),
        ),
    )


def _require_known_heads(config: Config, plan: Plan, actions: Sequence[str]) -> None:
    heads = [*DEFAULT_WEIGHTS, plan.target, *actions]
    of_rankers = [f"{own}.{head}" for own in (*RANKERS, *config.training.rankers) for head in heads]
    for name in config.value.keys() - of_rankers:
        require_one_of([*heads, *sequence_names(plan)], name, "head in [value] called")


def _save(folder: Folder, trained: trainer.Trained, answers_until: int) -> None:
    with FileLock(folder.path / "train.lock"):
        sweep_staging(folder.models)
        if trained.model and (span := folder.store.span):
            save_model(trained.model, span[1], folder.models)
            dataset = Dataset(
                folder.store.revision, *span, trained.cuts, trained.examples, trained.positives, answers_until
            )
            write_origin(folder, trained.model, dataset, trained.surveys, trained.findings)
            mark_newest(trained.model.id, folder.models)  # Last, so that a candidate has its papers.
        else:
            save_version(folder.config.rules, folder.models)
