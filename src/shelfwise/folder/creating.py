"""Making a workspace's folder: by one command at a time, and taken back if its first import fails."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shelfwise.core.errors import InputError
from shelfwise.folder import config_file
from shelfwise.folder.config_file import Reading
from shelfwise.store.store import Store


@contextmanager
def creating(folder: Path, reading: Reading) -> Iterator[None]:
    config, store = folder / config_file.NAME, folder / "store"
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the workspace.")
    made = [] if folder.exists() else [folder]
    with _alone_in(folder):
        has_store = any(store.glob("[!.]*"))  # A killed `init` may have left only hidden, staged files.
        if has_store and Store.open(store).is_used:
            raise InputError(f"{folder} is a workspace already. Add to it with `shelfwise import`.")
        try:
            if not config.exists():
                made.append(config)
                config_file.write_first(folder, reading)
            if not has_store:
                made.append(store)
                Store.create(store)
            yield
        except BaseException:
            for path in reversed(made):
                with suppress(OSError):
                    path.unlink() if path.is_file() else shutil.rmtree(path)
            raise


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Otherwise a command that fails would take back what another has made."""
    from filelock import FileLock, Timeout  # Slow to import, and readers never need it.

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path := folder / "init.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another `shelfwise init` is making {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()
