"""The list of commits. Replacing this one file is what makes a commit happen."""

from pathlib import Path
from typing import Literal

import msgspec

from shelfwise.core.errors import InputError
from shelfwise.core.files import atomically
from shelfwise.store.schema import Table

FORMAT = 1
MANIFEST_NAME = "manifest.json"

# An events or ids segment adds to the earlier ones; a segment of another kind replaces them.
SegmentKind = Literal["events", "item_ids", "user_ids", "items", "users", "profiles", "offers"]


class Segment(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: SegmentKind
    file: str
    rows: int
    size: int
    taken_at: int | None = None  # of offers: the moment from which they are known to hold


class ImportedFile(msgspec.Struct, frozen=True):
    """What became of one file's rows: read = stored + duplicate + rejected."""

    name: str
    table: Table
    columns: dict[str, str]  # role -> column
    read: int
    stored: int
    duplicate: int
    rejected: int
    notes: list[str]


class Commit(msgspec.Struct, frozen=True):
    files: list[ImportedFile]
    segments: list[Segment]
    first_timestamp: int | None  # of the events it added; None if it added none
    last_timestamp: int | None

    def overlaps(self, first: int, last: int) -> bool:
        if self.first_timestamp is None or self.last_timestamp is None:
            return False
        return self.first_timestamp <= last and first <= self.last_timestamp


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version):
    commits: list[Commit]


def read_manifest(folder: Path) -> list[Commit]:
    path = folder / MANIFEST_NAME
    try:
        text = path.read_bytes()
        # The version goes first: a newer manifest need not have today's shape.
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT:
            raise InputError(
                f"{folder} has store format {version}, and this shelfwise reads up to {FORMAT}. "
                "Upgrade shelfwise."
            )
        return msgspec.json.decode(text, type=_Manifest).commits
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Is this a workspace? `shelfwise init` makes one."
        ) from error
    except msgspec.DecodeError as error:
        raise damaged(path, str(error)) from error


def write_manifest(folder: Path, commits: list[Commit]) -> None:
    with atomically(folder / MANIFEST_NAME) as staged:
        staged.write_bytes(msgspec.json.format(msgspec.json.encode(_Manifest(FORMAT, commits))))


def damaged(path: Path, finding: str) -> InputError:
    return InputError(
        f"The store is damaged at {path}: {finding}. "
        "Restore the workspace from a backup, or import your files into a new one."
    )
