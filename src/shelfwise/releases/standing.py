"""What a release is, which one is live, and who gets which."""

import hashlib
import os
from functools import cached_property
from typing import Any, Literal

import msgspec

from shelfwise.core.errors import ConflictError
from shelfwise.store.models import RULES

FORCE_RULES = "SHELFWISE_FORCE_RULES"
LIVE, CONTROL, CANARY, SHADOW = "live", "control", "canary", "shadow"  # the arms
REMEMBERED = 10  # earlier releases


class Release(msgspec.Struct, frozen=True, dict=True):
    """A model's id stands for its value weights too. What is None follows the config."""

    model: str
    compose: str | None = None
    scoring: dict[str, Any] | None = None

    @cached_property
    def name(self) -> str:
        if self.compose is None:
            return self.model
        scoring = hashlib.sha256(msgspec.json.encode(self.scoring, order="sorted")).hexdigest()[:6]
        return f"{self.model}:{self.compose}:{scoring}"


PLAIN_RULES = Release(RULES)


class Trial(msgspec.Struct, frozen=True):
    kind: Literal["shadow", "canary", "ab"]
    number: int  # of the decision that began it
    release: Release
    began: int
    plan: dict[str, Any]  # the config's [release], as it was then
    shares: tuple[float, ...]  # of requests for a shadow; else of users, one for each step of the ramp
    step: int = 0
    step_began: int = 0
    promotes_itself: bool = False
    budget: float = 0.0  # the share of engagement that it is meant to give up, for satisfaction

    def arm_of(self, subject: str) -> str | None:
        """The arms grow towards each other. So they are always alike in size, and nobody changes sides."""
        if self.kind == SHADOW:
            return None
        place = int.from_bytes(hashlib.sha256(f"{self.began} {subject}".encode()).digest()[:8]) / 2**64
        share = self.shares[self.step]
        return CANARY if place < share else CONTROL if place >= 1 - share else None

    def logged(self, arm: str) -> str:
        return f"{arm} {self.number}"


class Standing(msgspec.Struct, frozen=True):
    live: Release = PLAIN_RULES
    since: int = 0  # the number of the decision that made it so
    promoted_at: int | None = None  # None where that was a rollback
    earlier: tuple[Release, ...] = ()  # what rollbacks go back to, from the end
    trial: Trial | None = None
    is_held: bool = False  # from any refusal until the next promotion, nothing is released automatically

    @property
    def fallback(self) -> Release:
        return self.earlier[-1] if self.earlier else PLAIN_RULES

    @property
    def arm(self) -> str:
        """What requests outside any trial are logged under."""
        return f"{LIVE} {self.since}" if self.since else LIVE

    @property
    def mark(self) -> str:
        """It changes whenever the live release or the trial does."""
        return f"{self.since}.{self.trial.number if self.trial else 0}"

    def require_seen(self, mark: str | None) -> None:
        if mark not in (None, self.mark):
            raise ConflictError(
                "The releases have changed since you looked, so nothing was done. Look again."
            )

    def promoting(self, release: Release, number: int, now: int) -> "Standing":
        earlier = [own for own in (*self.earlier, self.live) if own != release]
        return Standing(release, number, now, tuple(earlier[-REMEMBERED:]))


def rules_are_forced() -> bool:
    return os.environ.get(FORCE_RULES, "").strip().lower() not in ("", "0", "false", "no", "off")
