"""CSV that is safe to open in a spreadsheet."""

from typing import TypeVar

import polars as pl

FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame)

# What a spreadsheet would run. An id such as -aB3 or +4915 calls nothing, and stays exact.
FORMULA = r"^(\s*=|\s*[-+@][^(|!]*[(|!])"


def without_formulas(frame: FrameT) -> FrameT:
    return frame.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))
