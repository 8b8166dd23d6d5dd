"""What a run can be told."""

from typing import Annotated, Literal

from msgspec import Meta

from shelfwise.core.settings import Settings

Seed = Annotated[int, Meta(ge=0, lt=2**31)]


class Run(Settings, frozen=True):
    users: Annotated[int, Meta(ge=4, le=10**7)] = 2_000  # at most; they are drawn from the workspace's
    days: Annotated[int, Meta(ge=1, le=365)] = 7
    rows: Annotated[int, Meta(ge=1, le=20)] | None = None
    cols: Annotated[int, Meta(ge=1, le=50)] | None = None
    seed: Seed = 0


class Trial(Run, frozen=True):
    mode: Literal["tastes", "replay"] = "tastes"
    design: Literal["paired", "split"] = "paired"
    effect: Annotated[float, Meta(gt=0)] | None = None  # for the power sentence; else the measured one


class Loop(Run, frozen=True):
    """`days` are those of one round."""

    rounds: Annotated[int, Meta(ge=1, le=100)] = 5
    exploration: Annotated[float, Meta(ge=0, le=1)] | None = None  # else the config's
