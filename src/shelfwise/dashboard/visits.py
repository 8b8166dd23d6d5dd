"""What a screen or an action is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from shelfwise.core.errors import InputError, ShelfwiseError
from shelfwise.dashboard.jobs import Jobs
from shelfwise.dashboard.sessions import Admin
from shelfwise.releases.standing import Standing
from shelfwise.store.records import Edition
from shelfwise.workspace.workspace import Workspace

PartT = TypeVar("PartT")


class Failure(NamedTuple):
    """Stands in for a part of a screen, so that the rest still shows."""

    error: str


@dataclass
class Visit:
    workspace: Workspace  # as of the server's last refresh
    edition: Edition
    jobs: Jobs
    admin: Admin
    fields: dict[str, str]  # of the query or the form

    @cached_property
    def served(self) -> str | None:
        """The model to ask for, to get what users get. None is the live release, with its composer."""
        standing = attempt(self.workspace.releases.standing)
        is_live = (
            isinstance(standing, Standing) and standing.since and standing.live.name == self.edition.release
        )
        return None if is_live and not self.edition.is_stand_in else self.edition.model

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def required(self, name: str) -> str:
        if not self[name]:
            raise InputError(f"Give a {name}.")
        return self[name]


def attempt(part: Callable[[], PartT]) -> PartT | Failure:
    try:
        return part()
    except (ShelfwiseError, OSError) as error:
        return Failure(str(error))
