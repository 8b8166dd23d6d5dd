"""CSV that is safe to open in a spreadsheet."""

import polars as pl

# What a spreadsheet would run. An id such as -aB3 or +4915 calls nothing, and stays exact.
FORMULA = r"^(\s*=|\s*[-+@][^(|!]*[(|!])"


def without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))
