"""Letting go of old revisions, so that a store that is written all day does not grow with each commit."""

from collections.abc import Collection

from shelfwise.core.durations import DAY
from shelfwise.store.manifest import GROWING, Revision, Segment
from shelfwise.store.store import Store


def forget_revisions(store: Store, before: int, pinned: Collection[str] = ()) -> Revision:
    """Keep what held at the moment or later, and return the first of that. `pinned` are stamps that stay too.

    Training also wants past offers, so each day's last stays.
    """
    with store.writing():
        revisions, segments = store.manifest.revisions, store.manifest.segments
        first = max(
            place for place, revision in enumerate(revisions) if revision.made_at < before or not place
        )
        if len(earlier := [own for own in revisions[:first] if own.stamp in pinned]) < first:
            held = [
                [part for part in segments if part.kind not in GROWING and part.revision <= own.number]
                for own in (*earlier, revisions[first])
            ]
            replaced = set(held[-1]).difference(
                *({_role(part): part for part in own}.values() for own in held)
            )
            store.amend(
                revisions=(*earlier, *revisions[first:]),
                segments=tuple(part for part in segments if part not in replaced),
            )
        return revisions[first]


def _role(segment: Segment) -> tuple[str, int]:
    return segment.kind, (segment.taken_at or 0) // DAY
