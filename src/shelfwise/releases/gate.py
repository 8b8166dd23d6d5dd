"""The offline gate: sound labels, a win on what the fit has not seen, no harmed slice, and speed."""

import json
import time
from typing import Any

import msgspec
import numpy as np

from shelfwise.candidates.requests import Requests
from shelfwise.core.durations import now
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.core.settings import checked
from shelfwise.evaluation.intervals import ERRORS_EACH_WAY
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.folder.folder import Folder
from shelfwise.folder.preparing import prepared
from shelfwise.folder.surveys import read_prompts
from shelfwise.ranking.model import Model
from shelfwise.ranking.value import weights_for
from shelfwise.releases.artifacts import CONFIG, add_evaluation
from shelfwise.releases.decisions import Evidence
from shelfwise.releases.loading import config_under, load_release
from shelfwise.releases.standing import Release
from shelfwise.selection.comparison import compare
from shelfwise.selection.plans import USUAL_MARGINS, EvaluationPlan
from shelfwise.selection.survey_report import fresh, lift_by_terms
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.snapshot import shop_of
from shelfwise.store.models import dataset_of, trained_id
from shelfwise.training.surveys.examples import answers_in
from shelfwise.training.surveys.prompts import prompts_in

TIMED_PAGES, FEWEST_FRESH = 50, 50


def gate_plan(folder: Folder, candidate: Release, live: Release) -> EvaluationPlan:
    """A retraining that changes nothing but the data need only be no worse."""
    sides = {
        name: own.model + (f":{own.compose}" if own.compose else "")
        for name, own in (("baseline", live), ("challenger", candidate))
    }
    lenient: dict[str, Any] = (
        {"rule": "no_worse", "margin": None} if is_retraining(folder, candidate, live) else {}
    )
    if spent := budget_spent(folder, candidate, live):  # Answers decide, and behaviour is the guardrail.
        slice_margin = checked(folder.settings.releasing.plan, EvaluationPlan, "[release.plan]").slice_margin
        lenient = {
            "rule": "no_worse",
            "margin": spent + USUAL_MARGINS["no_worse"],
            "slice_margin": min(spent + slice_margin, 1),
        }
    return checked(folder.settings.releasing.plan | lenient | sides, EvaluationPlan, "[release.plan]")


def budget_spent(folder: Folder, candidate: Release, live: Release) -> float:
    """The share of engagement that it may lose, for bringing survey terms in."""
    ours, theirs = (folder.model(own.model).recipe.survey for own in (candidate, live))
    return folder.config.surveys.budget if ours and not theirs else 0.0


def is_retraining(folder: Folder, candidate: Release, live: Release) -> bool:
    ours, theirs = ((own.compose, own.scoring, _recipe(folder, own)) for own in (candidate, live))
    return ours == theirs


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
    if model.recipe.survey:
        checks.append(_on_fresh_answers(folder, model, ledger))
    figures = {}
    try:
        scorings = [config_under(own, config).scoring for own in (live, candidate)]
        evaluation = compare(ledger, config, folder.models, plan, progress, scorings)
        add_evaluation(folder.models / model.id, evaluation)
        checks += [(True, evaluation.power), (evaluation.outcome == "pass", evaluation.verdict)]
        if is_retraining(folder, candidate, live) and (dataset := dataset_of(live.model, folder.models)):
            # The two sides above may have been one recipe, fitted to one past. A broken feed shows only here.
            seen, once = ledger.before(dataset.last_event + 1), msgspec.structs.replace(plan, periods=1)
            stored = compare(seen, config, folder.models, once, progress, scorings, as_stored=True)
            checks.append(
                (
                    stored.outcome != "fail",
                    f"As stored, on the last period that both have seen: {stored.verdict}",
                )
            )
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


def _on_fresh_answers(folder: Folder, model: Model, ledger: Ledger) -> tuple[bool, str]:
    """Only what people answered counts. The model's predictions of that are never evidence."""
    config, dataset = folder.config, dataset_of(model.id, folder.models)
    prompts = prompts_in(ledger, read_prompts(folder.store, config.surveys), config.surveys)
    if prompts is None or dataset is None:
        return False, "It learned from surveys, and there are no fresh answers to judge it by."
    shop = shop_of(ledger, model.recipe.plan)
    answers = fresh(answers_in(prompts, shop, model.recipe, config), dataset.answers_until)
    correlation, errors = lift_by_terms(model, answers, shop.catalog)
    passed = answers.table.height >= FEWEST_FRESH and errors > ERRORS_EACH_WAY
    return passed, (
        f"On {answers.table.height:,} fresh, weighted answers, what its survey terms move up is "
        f"{'' if passed else 'not shown to be '}rated higher: "
        f"correlation {correlation:.2f}, {errors:.1f} standard errors."
    )


def _recipe(folder: Folder, release: Release) -> object:
    """What was chosen, as against what was fitted to the log. The rules scorer's id says it all."""
    model = folder.model(release.model)
    recipe, plan, kept = model.recipe, model.recipe.plan, folder.models / trained_id(model.id) / CONFIG
    if not (recipe.features and kept.exists()):
        return model.id
    settings = json.loads(kept.read_bytes())
    chosen = [settings[name] for name in ("learning", "labels", "training")]
    return *chosen, recipe.limits, weights_for(plan, recipe.weights), plan.target, plan.repeats


def _page_ms(folder: Folder, release: Release) -> float:
    """The median of this thread's own time, which other work on the machine hardly moves."""
    loaded = load_release(folder, release)
    engine, users, times = loaded.engine(now()), loaded.snapshot.audience.labels.height, []
    for user in np.linspace(-1, users - 1, TIMED_PAGES).astype(int).tolist():
        start = time.thread_time()
        engine.pages(Requests.one(user), loaded.config.pages)
        times.append(time.thread_time() - start)
    return 1000 * float(np.median(times))
