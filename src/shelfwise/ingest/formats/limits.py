"""The largest input that is read. Each is far above real use, and stops a bad file from filling memory."""

from shelfwise.core.errors import InputError

MAX_COLUMNS = 2_000
MAX_LINE_CHARACTERS = 4_000_000
MAX_JSON_DEPTH = 64
MAX_WORKBOOK_CELLS = 200_000_000
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_EXPANSION = 200
_ANY_EXPANSION_BELOW = 64 * 2**20


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Export only those you need."
        )


def check_size(name: str, unpacked: int, packed: int) -> None:
    """`packed` is the size on disk, or 0 for a pipe."""
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_UNPACKED_BYTES >> 30} GiB, the limit for one file. "
            "Split it, or convert it to Parquet."
        )
    if packed and unpacked > max(_ANY_EXPANSION_BELOW, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is a real export, unpack it first."
        )
