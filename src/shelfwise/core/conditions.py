"""Conditions on a table's columns, as people type them: `brand=Acme|Zest`, `price<=20`, `abv=0..5`."""

import operator
import re
from collections.abc import Iterable

import polars as pl

from shelfwise.core.errors import InputError

FORM = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|!=|=|<|>)\s*(\S.*?)\s*", re.DOTALL)
NUMBER = r"-?\d+(?:\.\d+)?"
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# The first number in a text, so that `4.5 %` compares as 4.5; a comma before one or two digits is a decimal.
NUMBER_IN_TEXT = r"(-?\d+(?:,\d{3})*(?:[.,]\d+)?)"


def matching(table: pl.DataFrame, conditions: Iterable[str]) -> pl.Series:
    """Which rows meet every condition. A row with several values needs one that fits; one with none fails.

    `!=` is the opposite of `=`. Case matters only in ids.
    """
    met = pl.repeat(True, table.height, eager=True)
    for condition in conditions:
        met &= table.select(_expression(condition, table.schema)).to_series()
    return met


def column_named(name: str, schema: pl.Schema) -> str:
    columns = [column for column in schema if not column.startswith("_")]
    for column in sorted(columns, key=lambda column: column != name):
        if column.casefold() == name.casefold():
            return column
    raise InputError(f"There is no column {name!r}. The columns are {', '.join(columns)}.")


def numbers_in(values: pl.Expr) -> pl.Expr:
    digits = values.str.extract(NUMBER_IN_TEXT).str.replace_all(r",(\d{3})", "$1").str.replace(",", ".")
    return digits.cast(pl.Float64, strict=False)


def _expression(condition: str, schema: pl.Schema) -> pl.Expr:
    form = FORM.fullmatch(condition)
    if not form:
        raise InputError(f"{condition!r} is not a condition. Write one like brand=Acme|Zest or price<=20.")
    name, sign, wanted = form.groups()
    column = column_named(name, schema)
    is_list = schema[column] == pl.List
    value = pl.element() if is_list else pl.nth(schema.names().index(column))
    number = value if schema[column].is_numeric() else numbers_in(value.cast(pl.String))
    if sign in COMPARISONS:
        fits = COMPARISONS[sign](number, _number(wanted, condition))
    elif span := re.fullmatch(rf"({NUMBER})\.\.({NUMBER})", wanted):
        fits = number.is_between(float(span[1]), float(span[2]))
    else:
        choices = [choice.strip() for choice in wanted.split("|")]
        if schema[column].is_numeric():
            fits = value.is_in([_number(choice, condition) for choice in choices])
        elif column.endswith("_id"):
            fits = value.is_in(choices)
        else:
            fits = value.cast(pl.String).str.to_lowercase().is_in([choice.lower() for choice in choices])
    if is_list:
        fits = pl.nth(schema.names().index(column)).list.eval(fits).list.any()
    met: pl.Expr = fits.fill_null(False)
    return ~met if sign == "!=" else met


def _number(text: str, condition: str) -> float:
    if not re.fullmatch(NUMBER, text):
        raise InputError(f"{condition!r} compares numbers, and {text!r} is not one.")
    return float(text)
