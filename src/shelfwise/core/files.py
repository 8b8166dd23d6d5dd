"""Writes that are whole or absent, whenever the process dies."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STAGING_PREFIX = ".staging-"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a folder, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = path.with_name(f"{STAGING_PREFIX}{uuid.uuid4().hex}")
    staging.mkdir()
    try:
        staged = staging / path.name
        yield staged
        for file in staged.iterdir() if staged.is_dir() else [staged]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if staged.is_dir() and path.exists():
            path.replace(staging / "replaced")  # A folder can't be renamed over another that holds files.
        staged.replace(path)
    finally:
        shutil.rmtree(staging)
