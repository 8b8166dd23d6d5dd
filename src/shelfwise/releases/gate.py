"""The offline gate: sound labels, a win on what the fit has not seen, no harmed slice, and speed."""

import time
from typing import Any

import msgspec
import numpy as np

from shelfwise.candidates.requests import Requests
from shelfwise.core.durations import now
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.core.settings import checked
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.folder.folder import Folder
from shelfwise.folder.preparing import prepared
from shelfwise.ranking.model import Model
from shelfwise.releases.artifacts import add_evaluation
from shelfwise.releases.decisions import Evidence
from shelfwise.releases.loading import config_under, load_release
from shelfwise.releases.standing import Release
from shelfwise.selection.comparison import compare
from shelfwise.selection.plans import EvaluationPlan
from shelfwise.snapshot.ledger import Ledger

TIMED_PAGES = 50


def gate_plan(folder: Folder, candidate: Release, live: Release) -> EvaluationPlan:
    """A retraining that changes nothing but the data need only be no worse."""
    is_retraining = (candidate.compose, candidate.scoring) == (live.compose, live.scoring) and _recipe(
        folder.model(candidate.model)
    ) == _recipe(folder.model(live.model))
    sides = {
        name: own.model + (f":{own.compose}" if own.compose else "")
        for name, own in (("baseline", live), ("challenger", candidate))
    }
    lenient = {"rule": "no_worse", "margin": None} if is_retraining else {}
    return checked(folder.settings.releasing.plan | lenient | sides, EvaluationPlan, "[release.plan]")


def as_recorded(plan: EvaluationPlan, config: ReleaseConfig) -> dict[str, Any]:
    return msgspec.structs.asdict(plan) | {"latency_ms": config.latency_ms}


def run_gate(folder: Folder, candidate: Release, live: Release, progress: Progress) -> Evidence:
    config, model, plan = folder.config, folder.model(candidate.model), gate_plan(folder, candidate, live)
    ledger, checks = Ledger.read(folder.store, config.catalog.leave_out), []
    if heads := dict(model.recipe.plan.heads):
        audit = prepared(folder, ledger).audit
        is_sound = heads.keys() <= set(audit.trainable)
        checks.append(
            (is_sound, "The audit passes for its heads." if is_sound else " ".join(audit.findings()))
        )
    figures = {}
    try:
        scorings = [config_under(own, config).scoring for own in (live, candidate)]
        evaluation = compare(ledger, config, folder.models, plan, progress, scorings)
        add_evaluation(folder.models / model.id, evaluation)
        checks += [(True, evaluation.power), (evaluation.outcome == "pass", evaluation.verdict)]
        figures = {"metrics": evaluation.metrics.to_dicts(), "periods": evaluation.periods.to_dicts()}
    except InputError as error:
        checks.append((False, f"It can't be compared. {error}"))
    taken, budget = _page_ms(folder, candidate), folder.settings.releasing.latency_ms
    checks.append((taken <= budget, f"A page takes {taken:.2g} ms, and may take {budget:g}."))
    passed = all(own for own, _ in checks)
    return Evidence(
        "offline",
        passed,
        [line for _, line in checks],
        as_recorded(plan, folder.settings.releasing),
        figures | {"page_ms": taken},
    )


def _recipe(model: Model) -> object:
    """What was chosen, as against what was fitted to the log. The rules scorer's id says it all."""
    recipe, plan = model.recipe, model.recipe.plan
    chosen = recipe.limits, recipe.training, recipe.weights, recipe.frozen, plan.target, plan.repeats
    return chosen if recipe.features else model.id


def _page_ms(folder: Folder, release: Release) -> float:
    """The median of this thread's own time, which other work on the machine hardly moves."""
    loaded = load_release(folder, release)
    engine, users, times = loaded.engine(now()), loaded.snapshot.audience.labels.height, []
    for user in np.linspace(-1, users - 1, TIMED_PAGES).astype(int).tolist():
        start = time.thread_time()
        engine.pages(Requests.one(user), loaded.config.pages)
        times.append(time.thread_time() - start)
    return 1000 * float(np.median(times))
