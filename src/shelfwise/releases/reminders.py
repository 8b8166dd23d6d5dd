"""What someone should look at: a stale live model, or a candidate that waits."""

from pathlib import Path

from shelfwise.core.durations import iso, parse_duration
from shelfwise.folder.config_file import release_config
from shelfwise.releases.decisions import Decisions
from shelfwise.store.models import dataset_of, newest_model_id, trained_id
from shelfwise.store.store import Store


def reminders(workspace: Path, store: Store) -> list[str]:
    decisions, models, found = Decisions(workspace), workspace / "models", []
    dataset = dataset_of(decisions.standing().live.model, models)
    limit = release_config(workspace).stale_after
    if dataset and store.span and store.span[1] - dataset.last_event > parse_duration(limit):
        found.append(f"The live model is stale: it has seen nothing since {iso(dataset.last_event)}.")
    judged = {
        trained_id(own.release.model)
        for own in decisions.all()
        if own.action != "composer" and (own.action != "gate" or not own.evidence[0].passed)
    }
    if (newest := newest_model_id(models)) and newest not in judged:
        found.append(
            f"The candidate {newest} is waiting. `shelfwise release promote` judges it, for going live."
        )
    return found
