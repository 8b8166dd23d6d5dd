"""The offline gate: sound labels, a win on what the fit has not seen, no harmed slice, and speed."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from shelfwise.core.durations import now
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.engine.timing import page_ms
from shelfwise.evaluation.intervals import ERRORS_EACH_WAY
from shelfwise.folder.folder import Folder
from shelfwise.folder.preparing import prepared
from shelfwise.folder.surveys import read_prompts
from shelfwise.ranking.model import Model
from shelfwise.releases.artifacts import add_evaluation
from shelfwise.releases.decisions import Evidence
from shelfwise.releases.gate_plans import as_recorded, gate_plan, is_retraining
from shelfwise.releases.loading import config_under, load_release
from shelfwise.releases.standing import Release
from shelfwise.selection.comparison import compare
from shelfwise.selection.survey_report import fresh, lift_by_terms
from shelfwise.snapshot.ledger import EVER, Ledger
from shelfwise.snapshot.snapshot import shop_of
from shelfwise.store.models import dataset_of
from shelfwise.training.surveys.examples import answers_in
from shelfwise.training.surveys.prompts import prompts_in

FEWEST_FRESH = 50


class Check(NamedTuple):
    passed: bool
    finding: str


def run_gate(folder: Folder, candidate: Release, live: Release, progress: Progress) -> Evidence:
    config, model, plan = folder.config, folder.model(candidate.model), gate_plan(folder, candidate, live)
    ledger, checks, figures = folder.read_ledger(), [], {}
    if model.recipe.plan.heads:
        checks.append(_audited(folder, model, ledger))
    if model.recipe.survey:
        checks.append(_on_fresh_answers(folder, model, ledger))
    elif folder.model(live.model).recipe.survey:
        checks.append(Check(True, "It drops the live release's survey terms. A win may cost satisfaction."))
    scorings = [config_under(own, config).scoring for own in (live, candidate)]
    compared = partial(compare, config=config, models=folder.models, progress=progress, scorings=scorings)
    try:
        add_evaluation(folder.models / model.id, found := compared(ledger, plan=plan))
        checks += [Check(True, found.power), Check(found.outcome == "pass", found.verdict)]
        figures = {"metrics": found.metrics.to_dicts(), "periods": found.periods.to_dicts()}
        if is_retraining(folder, candidate, live) and (dataset := dataset_of(live.model, folder.models)):
            # The two sides above may have been one recipe, fitted to one past. A broken feed shows only here.
            as_stored, which = [candidate.model, live.model], "both have seen"
            if ledger.since > dataset.last_event - model.recipe.plan.horizon:
                # memory.events kept that period from the candidate, so the other is fitted again without it.
                as_stored, which = [candidate.model], "the live model has seen"
            until = dataset.last_event + 1
            if ledger.since != EVER:  # The bound counts back from there, and one ledger is held at a time.
                del ledger
                ledger = folder.read_ledger(until)
            found = compared(ledger.before(until), plan=replace(plan, periods=1), as_stored=as_stored)
            finding = f"As stored, on the last period that {which}: {found.verdict}"
            checks.append(Check(found.outcome != "fail", finding))
    except InputError as error:
        checks.append(Check(False, f"It can't be compared. {error}"))
    loaded, releasing = load_release(folder, candidate), folder.settings.releasing
    taken = page_ms(loaded.engine(now()), loaded.config.pages)
    finding = f"A page takes {taken:.2g} ms, and may take {releasing.latency_ms:g}."
    passes, findings = zip(*checks, Check(taken <= releasing.latency_ms, finding), strict=True)
    return Evidence(
        "offline", all(passes), list(findings), as_recorded(plan, releasing), figures | {"page_ms": taken}
    )


def _audited(folder: Folder, model: Model, ledger: Ledger) -> Check:
    audit = prepared(folder, ledger).audit
    is_sound = all(action in audit.trainable for action, _ in model.recipe.plan.heads)
    return Check(is_sound, "The audit passes for its heads." if is_sound else " ".join(audit.findings()))


def _on_fresh_answers(folder: Folder, model: Model, ledger: Ledger) -> Check:
    """Only what people answered counts. The model's predictions of that are never evidence."""
    config, dataset = folder.config, dataset_of(model.id, folder.models)
    prompts = prompts_in(ledger, read_prompts(folder.store, config.surveys), config.surveys)
    if prompts is None or dataset is None:
        return Check(False, "It learned from surveys, and there are no fresh answers to judge it by.")
    shop = shop_of(ledger, model.recipe.plan)
    answers = fresh(answers_in(prompts, shop, model.recipe, config, model.additions), dataset.answers_until)
    correlation, errors = lift_by_terms(model, answers, shop.catalog)
    passed = answers.table.height >= FEWEST_FRESH and errors > ERRORS_EACH_WAY
    finding = (
        f"On {answers.table.height:,} fresh, weighted answers, what its survey terms move up is "
        f"{'' if passed else 'not shown to be '}rated higher: "
        f"correlation {correlation:.2f}, {errors:.1f} standard errors."
    )
    return Check(passed, finding)
