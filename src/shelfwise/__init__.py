"""shelfwise: an event log and a catalog go in; whole home pages come out, explained."""

from typing import TYPE_CHECKING, Any

from shelfwise.core.errors import GateError, InputError, ShelfwiseError

if TYPE_CHECKING:
    from shelfwise.workspace.workspace import Workspace

__all__ = ["GateError", "InputError", "ShelfwiseError", "Workspace"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `shelfwise --help` doesn't wait for Polars.
    if name == "Workspace":
        from shelfwise.workspace.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'shelfwise' has no attribute {name!r}")
