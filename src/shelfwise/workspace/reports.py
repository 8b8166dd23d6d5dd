"""What a workspace says about itself."""

from typing import Any, NamedTuple

import msgspec
import polars as pl


class Status(msgspec.Struct, frozen=True):
    events: int
    users: int
    items: int
    first_event: str | None  # ISO, in UTC
    last_event: str | None
    revision: int  # how many commits the store has had
    live: str  # what a service would answer with
    candidate: str | None  # the newest learned model, unless it is live
    models: list[str]
    reminders: list[str]


class Onboarding(NamedTuple):
    picks: pl.DataFrame  # a list
    questions: dict[str, dict[str, Any]]  # by name: text, multiple, and the text of each answer


class Training(msgspec.Struct, frozen=True):
    model: str
    learned: bool  # False where there was too little data, and the model is the rules scorer
    target: str
    stronger: tuple[str, ...]
    weaker: tuple[str, ...]
    top_rating: float | None
    horizon: str
    repeats: bool
    cuts: int
    examples: int
    positives: int
    heads: dict[str, float]  # with their weights, where impressions were learned from
    findings: tuple[str, ...]  # of the audit

    def lines(self) -> list[str]:
        weaker = f" Weaker actions are features: {', '.join(self.weaker)}." if self.weaker else ""
        lines = [f"Target: {self.target} within {self.horizon}.{weaker}"]
        if self.stronger:
            lines.append(f"Too rare to be the target, and counted as it: {', '.join(self.stronger)}.")
        if self.top_rating:
            lines.append(
                f"Ratings are out of {self.top_rating:g}. Up to half of that counts against an item."
            )
        if not self.repeats:
            lines.append("Repeats are off: nobody is offered what they have had.")
        if self.learned:
            lines.append(
                f"Learned from {self.examples:,} examples ({self.positives:,} positive) "
                f"at {self.cuts} past moments."
            )
        else:
            lines.append(
                f"Too little data to learn from: {self.positives:,} positive examples of {self.examples:,}. "
                "Pages will come from counts and the catalog, by rules. Train again when the log has grown."
            )
        if self.heads:
            lines.append(
                f"Value: {' + '.join(f'{weight:g} x {name}' for name, weight in self.heads.items())}."
            )
        return [*lines, *self.findings, f"Model {self.model}"]
