"""Whether the labels can be trusted, and which heads have enough of them."""

from typing import Any, NamedTuple

import msgspec
import polars as pl

from shelfwise.core.durations import HOUR
from shelfwise.core.events import WATCH_TIME
from shelfwise.engine.config import AuditConfig
from shelfwise.snapshot.impressions import CONTEXT, PLACEMENT, Impressions, is_positive


class Delivery(NamedTuple):
    """What a server counted. Repeats and requests that nobody saw leave no event behind."""

    rollups: pl.DataFrame | None = None

    def total(self, measure: str, since: int, *conditions: pl.Expr) -> int:
        if self.rollups is None:
            return 0
        own = self.rollups.filter(pl.col("hour") > since - HOUR, *conditions, measure=measure)
        return int(own["amount"].sum())


NOT_SERVED = Delivery()


class Check(msgspec.Struct, frozen=True):
    name: str
    value: float | None  # None where it does not apply
    limit: str
    passed: bool
    advice: str  # what to do if it fails


class HeadAudit(msgspec.Struct, frozen=True):
    action: str
    positives: int
    negatives: int  # seen, and not acted on
    open: int  # impressions whose window has not closed
    orphans: float | None  # of the events that name a request, the share with no impression
    fault: str | None


class Audit(msgspec.Struct, frozen=True):
    checks: list[Check]  # if one fails, no head is trained
    heads: list[HeadAudit]
    drift: Check | None = None  # it fails the audit but stops no training, which is its cure

    @property
    def trainable(self) -> list[str]:
        return [
            head.action
            for head in self.heads
            if not head.fault and all(check.passed for check in self.checks)
        ]

    @property
    def passed(self) -> bool:
        return bool(self.trainable) and (self.drift is None or self.drift.passed)

    def as_json(self) -> dict[str, Any]:
        summary = {"passed": self.passed, "trainable": self.trainable, "findings": self.findings()}
        return msgspec.structs.asdict(self) | summary

    def findings(self) -> list[str]:
        checks = [check for check in (*self.checks, self.drift) if check and not check.passed]
        lines = [
            f"Fails: {own.name} is {own.value:,.4g}, and must be {own.limit}. {own.advice}" for own in checks
        ]
        lines += [f"No head for {head.action}: {head.fault}" for head in self.heads if head.fault]
        return (
            lines
            if self.heads or lines
            else ["No action follows any impression. Send clicks with their request_id."]
        )


def at_least(name: str, value: float | None, least: float, advice: str) -> Check:
    return Check(name, value, f"at least {least:,g}", value is None or value >= least, advice)


def at_most(name: str, value: float | None, most: float, advice: str) -> Check:
    return Check(name, value, f"at most {most:,g}", value is None or value <= most, advice)


def audit_labels(
    impressions: Impressions | None, items: pl.DataFrame, delivery: Delivery, config: AuditConfig
) -> Audit:
    """`items` are a ledger's."""
    enough = "Send an impression event for each item that comes on screen, or import a log of them."
    if impressions is None:
        return Audit([at_least("impressions", 0, max(config.impressions, 1), enough)], [])
    table, since = impressions.table, impressions.table["asked_at"].item(0)
    sent = delivery.total("events:accepted", since) + (resent := delivery.total("events:duplicate", since))
    served = table.drop_nulls(CONTEXT + PLACEMENT)
    # A placement that reports no impression at all, such as email, is simply not learned from.
    requests = delivery.total(
        "requests", since, pl.col("placement").is_in(served[CONTEXT + PLACEMENT].unique().implode())
    )
    described = items["_described"]
    checks = [
        at_least("impressions", table.height, config.impressions, enough),
        at_least(
            "impression coverage",
            min(served["request_id"].n_unique() / requests, 1) if requests else None,
            config.coverage,
            "Too few served answers have any impression. Send their request_id, from every platform.",
        ),
        at_most(
            "missing keys",
            _share(delivery.total("events:keyless", since), sent),
            config.missing_keys,
            "Give each live event an event_id, or retries are stored twice.",
        ),
        at_most(
            "duplicates",
            max(impressions.repeated / (table.height + impressions.repeated), _share(resent, sent) or 0),
            config.duplicates,
            "Report an item once for each request, and stop retrying once a batch is acknowledged.",
        ),
        at_least(
            "feature coverage",
            _share(int(described.gather(table["variant"]).sum()), table.height) if described.any() else None,
            config.feature_coverage,
            "Too many impressions are of items that the catalog lacks. Import them, or check their ids.",
        ),
    ]
    return Audit(checks, [_head(impressions, action, config) for action in impressions.actions])


def _head(impressions: Impressions, action: str, config: AuditConfig) -> HeadAudit:
    labels = impressions.table.select(is_positive(action)).to_series()
    named, orphaned = impressions.outcomes["watch" if action == WATCH_TIME else action]
    positives, orphans = int(labels.sum()), _share(orphaned, named)
    negatives = labels.count() - positives
    fault = None
    if positives < config.positives:
        fault = f"{positives:,} impressions led to it, and it needs {config.positives:,}. Log for longer."
    elif negatives < config.negatives:
        fault = (
            f"only {negatives:,} impressions did not lead to it, of {config.negatives:,} needed. Report all."
        )
    elif orphans is not None and orphans > config.orphans:
        fault = (
            f"{orphans:.0%} of its events name a request with no such impression. Check that the two agree."
        )
    return HeadAudit(action, positives, negatives, labels.null_count(), orphans, fault)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
