"""Checked settings."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, TypeVar

import msgspec

from shelfwise.core.errors import InputError

SettingsT = TypeVar("SettingsT")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A section of the config. A key that it doesn't have is an error, so a typo can't pass for a default."""


def checked(values: Mapping[str, Any], kind: type[SettingsT], where: str) -> SettingsT:
    try:
        return msgspec.convert(values, kind)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(
            f"{where}: {str(error).replace('`$.', '`').replace('Object contains', 'There is an')}"
        ) from error


def require_one_of(choices: Collection[str], value: str, what: str) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} {value!r}. Choose from {', '.join(choices)}.")


def require_between(least: int, most: int, value: int, what: str) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{what} is {value!r}. It must be a whole number from {least} to {most:,}.")
