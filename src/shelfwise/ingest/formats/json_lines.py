"""JSON Lines. Every value is read as text, so that large integers and mixed types arrive unchanged."""

from itertools import chain
from pathlib import Path

import msgspec
import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.formats.limits import MAX_JSON_DEPTH, check_columns
from shelfwise.ingest.formats.lines import in_blocks, joined
from shelfwise.ingest.sheet import Sheet, safe_name

_TEXT = pl.col("text")
_RECORD = msgspec.json.Decoder(dict[str, msgspec.Raw])
_CHECKED_TOGETHER = 10_000


def read_json_lines(path: Path, lines: pl.DataFrame) -> Sheet:
    lines = lines.with_columns(_TEXT.str.strip_chars()).filter(_TEXT != "")
    if lines.is_empty():
        raise InputError(f"{path} is empty. Export it again, with one JSON object to a line.")
    if lines["text"][0].startswith("[") or lines["text"][0] == "{":
        raise InputError(
            f"{path} is one JSON document, not one object to a line. Convert an array with: jq -c '.[]'"
        )
    _check_depth(path, lines)
    # Python writes a missing number as NaN, which JSON does not have.
    lines = lines.with_columns(_TEXT.str.replace_all(r'([^\\]":\s*)NaN\b', "${1}null"))

    keys: dict[str, None] = {}
    invalid = []
    for part in lines.iter_slices(_CHECKED_TOGETHER):
        invalid += _invalid_lines(part["text"].to_list(), part["line"].to_list(), keys)
        check_columns(str(path), len(keys))
    is_invalid = pl.col("line").is_in(invalid)
    records = lines.filter(~is_invalid)
    if not keys:
        raise InputError(f"{path} holds no JSON object with keys. Write one object to a line.")

    schema = dict.fromkeys(keys, pl.String)
    cells = pl.concat(pl.read_ndjson(joined(block), schema=schema) for block in in_blocks(records))
    cells.columns = list(map(safe_name, cells.columns))
    broken = lines.filter(is_invalid).select("line", reason=pl.lit("it is not one JSON object"), row=_TEXT)
    return Sheet(str(path), cells, records["line"], broken)


def _invalid_lines(texts: list[str], numbers: list[int], keys: dict[str, None]) -> list[int]:
    """Add the valid lines' keys to `keys`, and return the other lines' numbers, found by halving."""
    try:
        records = _RECORD.decode_lines("\n".join(texts))
    except msgspec.DecodeError:
        records = []
    if len(records) == len(texts):
        keys.update(dict.fromkeys(chain.from_iterable(records)))
        return []
    if len(texts) == 1:
        return numbers
    half = len(texts) // 2
    halves = (slice(half), slice(half, None))
    return [number for part in halves for number in _invalid_lines(texts[part], numbers[part], keys)]


def _check_depth(path: Path, lines: pl.DataFrame) -> None:
    opening = _TEXT.str.count_matches("[", literal=True) + _TEXT.str.count_matches("{", literal=True)
    brackets = _TEXT.str.replace_all(r'"(?:[^"\\]|\\.)*"', "").str.extract_all(r"[\[\]{}]")
    depths = brackets.list.eval((2 * pl.element().is_in(["[", "{"]).cast(pl.Int32) - 1).cum_sum())
    for line in lines.filter(opening > MAX_JSON_DEPTH).filter(depths.list.max() > MAX_JSON_DEPTH)["line"]:
        raise InputError(
            f"{path}, line {line}: nested deeper than the limit of {MAX_JSON_DEPTH} levels. "
            "Export flat records."
        )
