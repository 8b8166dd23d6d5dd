"""The verbs about labels: auditing them, and exporting them with their features."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from shelfwise.core.progress import Progress, notices
from shelfwise.evaluation.audit import Audit, Check, at_most
from shelfwise.evaluation.drift import NOTABLE, stability_indexes
from shelfwise.folder.folder import Folder
from shelfwise.folder.preparing import prepared
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.export import export
from shelfwise.training.head_examples import cuts_for, head_examples
from shelfwise.training.trainer import recipe_for
from shelfwise.workspace.engines import open_folder

NAMED = 5  # features that have drifted


def audit(path: Path, progress: Progress) -> Audit:
    with progress.task("Auditing"):
        shop, _, found = prepared(folder := open_folder(path))
        return msgspec.structs.replace(found, drift=_drift(shop, folder))


def export_examples(path: Path, out: Path, progress: Progress) -> dict[str, Any]:
    shop, impressions, found = prepared(folder := open_folder(path))
    for finding in found.findings() if impressions else ():
        notices.warning(finding)
    return export(shop, folder.config, folder.store.revision, out, progress)


def _drift(shop: Shop, folder: Folder) -> Check | None:
    """Between the last two parts of the examples. Both get one snapshot, as counts always grow."""
    config, recipe = folder.config, recipe_for(shop, folder.config)
    if len(cuts := cuts_for(shop, config)[-2:]) < 2:
        return None
    before, after = (
        head_examples(
            shop, replace(recipe, frozen=True), config.scoring.venues, cut._replace(period=cuts[0].period)
        ).features
        for cut in cuts
    )
    indexes = stability_indexes(before, after)
    worst = ", ".join(recipe.features[place] for place in np.argsort(-indexes)[:NAMED])
    advice = (
        f"These moved most: {worst}. If the logging or the catalog changed, mend it. Otherwise train again."
    )
    return at_most(
        "the share of features that drifted", float((indexes > NOTABLE).mean()), config.audit.drift, advice
    )
