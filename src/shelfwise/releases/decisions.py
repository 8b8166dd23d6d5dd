"""The decision records. Each is a numbered file that is never changed, and the last one says what is live."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec

from shelfwise.core.durations import iso
from shelfwise.core.errors import InputError
from shelfwise.core.files import atomically
from shelfwise.releases.standing import Release, Standing
from shelfwise.store.models import DECISIONS

FORMAT = 1
Action = Literal["gate", "shadow", "canary", "ab", "ramp", "stop", "promote", "rollback"]
LIMITS = {
    "offline": "Offline: measured on what people did under other pages, so it shows no lift.",
    "shadow": "Shadow: live requests, but nobody saw the answers, so it shows faults and no lift.",
    "simulated": "Simulated: the users were virtual, so it shows that the machinery works and no lift.",
    "live": "Live: real users, for as long as the trial ran. Effects that take longer are not in it.",
}


class Evidence(msgspec.Struct, frozen=True):
    kind: Literal["offline", "shadow", "simulated", "live"]
    passed: bool
    findings: list[str]
    plan: dict[str, Any] = {}
    figures: dict[str, Any] = {}


class Decision(msgspec.Struct, frozen=True):
    action: Action
    release: Release
    who: str
    why: str
    at: int
    standing: Standing  # afterwards
    evidence: tuple[Evidence, ...] = ()
    notes: tuple[str, ...] = ()  # such as what was skipped or overridden
    format: int = FORMAT

    def as_markdown(self, number: int) -> str:
        lines = [f"# {number}. {self.action.capitalize()}: `{self.release.name}`", ""]
        lines += [
            f"- When: {iso(self.at)}",
            f"- Who: {plain(self.who)}",
            f"- Why: {plain(self.why) or 'not given'}",
        ]
        lines += [
            f"- Live afterwards: `{self.standing.live.name}`",
            *(f"- {plain(note)}" for note in self.notes),
        ]
        for own in self.evidence:
            lines += [
                "",
                f"## {own.kind.capitalize()} evidence: {'passed' if own.passed else 'not passed'}",
                "",
            ]
            lines += [*(f"- {plain(finding)}" for finding in own.findings), "", LIMITS[own.kind]]
            if own.plan:
                lines += ["", "The plan:", "", f"    {json.dumps(own.plan)}"]
        return "\n".join([*lines, ""])


class Decisions:
    """They are files, so that what is live is known, and can be rolled back, while the database is down."""

    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / DECISIONS
        self._count, self._standing, self._next = 0, Standing(), self._path(1)

    def standing(self) -> Standing:
        """As of now. When nothing has changed, it costs one look at the folder."""
        if self._next.exists():
            count = self._count + 1
            while self._path(count + 1).exists():
                count += 1
            self._standing, self._count, self._next = self._read(count).standing, count, self._path(count + 1)
        return self._standing

    @property
    def next_number(self) -> int:
        return self._count + 1

    def all(self) -> list[Decision]:
        self.standing()
        return [self._read(number) for number in range(1, self._count + 1)]

    @contextmanager
    def deciding(self) -> Iterator[Standing]:
        """The standing, which nobody else can change until the block ends."""
        from filelock import FileLock  # Slow to import, and readers never need it.

        self.folder.mkdir(exist_ok=True)
        with FileLock(self.folder / "decide.lock"):
            yield self.standing()

    def record(self, decision: Decision) -> Decision:
        """Within `deciding`. The JSON file goes last: its rename is the decision."""
        path = self._path(self.next_number)
        with atomically(path.with_suffix(".md")) as staged:
            staged.write_text(decision.as_markdown(self.next_number), "utf-8")
        with atomically(path) as staged:
            staged.write_bytes(msgspec.json.format(msgspec.json.encode(decision)))
        self.standing()
        return decision

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"

    def _read(self, number: int) -> Decision:
        try:
            written = msgspec.json.decode(self._path(number).read_bytes(), type=dict[str, Any])
            if written.get("format", FORMAT) > FORMAT:
                raise InputError(f"{self._path(number)} was written by a newer shelfwise. Upgrade to use it.")
            return msgspec.convert(written, Decision)
        except msgspec.DecodeError as error:
            raise InputError(f"{self._path(number)} is damaged ({error}). Copy it from a backup.") from error


def plain(text: str) -> str:
    """One line in which no character is markup."""
    return "".join(f"\\{own}" if own in "\\`*[]<>#|!&" else own for own in " ".join(text.split()))
