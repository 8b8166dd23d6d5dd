"""Excel workbooks. The sheet whose column names fit best is read, every cell as text."""

import io
import re
import zipfile
from pathlib import Path

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.ingest.formats.header import HEADER_SEARCH_ROWS, Header, HeaderScore, apply_header, find_header
from shelfwise.ingest.formats.limits import MAX_WORKBOOK_CELLS, check_size
from shelfwise.ingest.formats.lines import read_bytes
from shelfwise.ingest.sheet import Sheet, line_numbers


def read_workbook(path: Path, score: HeaderScore) -> list[Sheet]:
    """The best sheet, and any others with the same column names: a long log is often split by month."""
    tabs = {name: rows for name, rows in _read_tabs(path).items() if rows.height}
    if not tabs:
        raise InputError(f"{path} is empty. Export it again, with column names above the rows.")
    headers = {
        name: find_header(rows.drop("line").head(HEADER_SEARCH_ROWS).rows(), score)
        for name, rows in tabs.items()
    }
    best = max(headers.values(), key=lambda header: header.strength)
    chosen = [name for name, header in headers.items() if header.names == best.names]
    sheets = [
        _below_header(f"{path} [{name}]" if len(tabs) > 1 else str(path), tabs[name], headers[name])
        for name in chosen
    ]
    if others := [name for name in tabs if name not in chosen]:
        sheets[0].notes.append(f"Not read, as their columns differ: the sheets {', '.join(others)}.")
    return sheets


def _below_header(name: str, rows: pl.DataFrame, header: Header) -> Sheet:
    body = rows.slice(header.index + 1)
    return apply_header(Sheet(name, body.drop("line"), body["line"]), header)


def _read_tabs(path: Path) -> dict[str, pl.DataFrame]:
    import fastexcel  # Slow to import, and most imports have no workbook.

    content = read_bytes(path)
    try:
        _check_limits(path, content)
        book = fastexcel.read_excel(content)
        return {
            name: _filled_rows(
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            )
            for name in book.sheet_names
        }
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{path} is not a readable workbook. Save it again as .xlsx with no password, or as CSV."
        ) from error


def _filled_rows(cells: pl.DataFrame) -> pl.DataFrame:
    if cells.is_empty():
        return cells
    filled = pl.any_horizontal(pl.exclude("line").str.strip_chars() != "")
    return cells.with_columns(line_numbers(cells.height)).filter(filled)


def _check_limits(path: Path, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(str(path), sum(part.file_size for part in archive.infolist()), len(content))
        for part in archive.namelist():
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', file.read(4096))
            # The reader holds the whole rectangle, however few of its cells are filled.
            if corner and _column_number(corner[1]) * int(corner[2]) > MAX_WORKBOOK_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches to {(corner[1] + corner[2]).decode()}, past the limit "
                    f"of {MAX_WORKBOOK_CELLS:,} cells. Delete the stray cells, or save the sheet as CSV."
                )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
