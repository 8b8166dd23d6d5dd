"""Letting go of old revisions, so that a store that is written all day does not grow with each commit."""

from shelfwise.core.durations import DAY
from shelfwise.store.manifest import GROWING, Segment
from shelfwise.store.store import Store


def forget_revisions(store: Store, before: int) -> None:
    """Keep what held at the moment or later. Training also wants past offers, so each day's last stays."""
    with store.writing():
        revisions, segments = store.manifest.revisions, store.manifest.segments
        first = max(
            place for place, revision in enumerate(revisions) if revision.made_at < before or not place
        )
        if first:
            old = [
                part
                for part in segments
                if part.kind not in GROWING and part.revision <= revisions[first].number
            ]
            replaced = set(old) - set({_role(part): part for part in old}.values())
            store.amend(
                revisions=revisions[first:], segments=tuple(part for part in segments if part not in replaced)
            )


def _role(segment: Segment) -> tuple[str, int]:
    return segment.kind, (segment.taken_at or 0) // DAY
