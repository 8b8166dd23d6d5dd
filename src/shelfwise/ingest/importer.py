"""One import from start to end: read and check every file, find what is new, and commit it at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from shelfwise.core.errors import InputError
from shelfwise.core.questions import SurveyQuestion
from shelfwise.ingest.columns import ColumnMap
from shelfwise.ingest.duplicates import find_new, with_occurrences
from shelfwise.ingest.event_types import type_vocabulary
from shelfwise.ingest.events import read_events
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.matching import SAMPLE_ROWS, check_match
from shelfwise.ingest.offers import is_same_snapshot, read_offers, snapshot_of, taken_at
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.outcome_columns import outcomes_among
from shelfwise.ingest.outcomes import SOURCE_ROW, count_rows
from shelfwise.ingest.profiles import described_in_log, read_items, read_users, spelt_as, upsert
from shelfwise.ingest.reading import Source, read_source
from shelfwise.ingest.rejects import summarise, write_rejects
from shelfwise.ingest.report import ImportReport
from shelfwise.ingest.shopify import adapt_shopify
from shelfwise.ingest.surveys import as_stored, read_surveys
from shelfwise.ingest.values.text import as_text
from shelfwise.store.erasures import Erasures
from shelfwise.store.manifest import ImportedFile
from shelfwise.store.schema import FROM_LOG, Table
from shelfwise.store.store import Store

_READERS: dict[str, Callable[[Fields], pl.DataFrame]] = {
    "items": read_items,
    "users": read_users,
    "offers": read_offers,
}


class SurveyImport(NamedTuple):
    sources: Sequence[Source]
    questions: Mapping[str, SurveyQuestion]
    add: Callable[[pl.DataFrame], int]  # stores them apart, and says how many were new


@dataclass
class _File:
    """A file on its way in."""

    table: Table
    fields: Fields
    rows: pl.DataFrame
    rejections: pl.DataFrame
    stored: int = 0
    described: dict[str, pl.DataFrame | None] = field(default_factory=dict)  # by a log, under their key

    def leave_out_erased(self, erasures: Erasures, now: int) -> None:
        """They count as duplicates: to reject them would write them to a file."""
        if not erasures.moments:
            return
        rows, self.rows = self.rows, erasures.without(self.rows, now)
        self.rejections = self.rejections.filter(~erasures.are_named_in(self.rejections["row"]))
        if erased := count_rows(rows) - count_rows(self.rows):
            self.fields.sheet.notes.append(f"{erased:,} row(s) are of erased users, and are left out.")

    def account(self) -> ImportedFile:
        sheet, rejected = self.fields.sheet, self.rejections.height
        return ImportedFile(
            name=sheet.name,
            table=self.table,
            columns=self.fields.roles,
            read=sheet.rows_read,
            stored=self.stored,
            duplicate=sheet.rows_read - self.stored - rejected,
            rejected=rejected,
            notes=sheet.notes + summarise(self.rejections),
        )


def import_tables(
    store: Store,
    *,
    events: Sequence[Source] = (),
    items: Sequence[Source] = (),
    users: Sequence[Source] = (),
    offers: Sequence[Source] = (),
    surveys: SurveyImport | None = None,
    options: ImportOptions,
    rejects_folder: Path,
    now: int = 0,
    on_step: Callable[[str], None] = lambda step: None,
) -> ImportReport:
    """Add the sources to the store in one commit, or raise InputError and change nothing.

    An import whose usable rows are all in the store already succeeds without a commit, so a job may retry.
    The offers are one snapshot, which replaces the last. `now`, in microseconds since 1970, helps to date it.
    """
    sources: dict[Table, Sequence[Source]] = {
        "events": events,
        "items": items,
        "users": users,
        "offers": offers,
        "surveys": surveys.sources if surveys else (),
    }
    readers = (
        _READERS | {"surveys": partial(read_surveys, questions=surveys.questions)} if surveys else _READERS
    )
    files = _read_files(store, sources, readers, options, on_step)
    with store.writing():
        erasures = Erasures.read(store.folder)
        for file in (*files["events"], *files["users"], *files["surveys"]):
            file.leave_out_erased(erasures, now)
        on_step("Looking for duplicates")
        new_events = _new_events(store, files["events"])
        old_catalog, old_people = store.items(), store.users()
        catalog = _merged(old_catalog, files["items"])
        catalog_match = _catalog_match(store, catalog, files)
        catalog = _filled_from_logs(catalog, files["events"])
        people = _filled_from_logs(_merged(old_people, files["users"]), files["events"])
        people = erasures.without(people, now)
        offers_match = _offers_match(store, catalog, files)
        new_offers = _new_offers(store, files["offers"])

        on_step("Storing")
        # Before the commit. If that fails, a retry finds these stored, and does the rest.
        if surveys:
            for file in files["surveys"]:
                file.stored = surveys.add(as_stored(file.rows, now))
        every_file = [file for table in files.values() for file in table]
        accounts = [file.account() for file in every_file]
        rejects = write_rejects(
            rejects_folder, [(file.fields.sheet.name, file.rejections) for file in every_file]
        )
        catalog_changed = not catalog.equals(old_catalog)
        people_changed = not people.equals(old_people)
        if new_events is not None or new_offers is not None or catalog_changed or people_changed:
            store.commit(
                events=new_events,
                items=catalog if catalog_changed else None,
                users=people if people_changed else None,
                offers=new_offers,
                taken_at=now if new_offers is None else taken_at(new_offers, now),
                # Notes quote rows, which an erasure would not reach.
                files=[replace(account, notes=[]) for account in accounts],
                now=now,
            )
    return ImportReport(
        files=accounts,
        read=sum(file.read for file in accounts),
        stored=sum(file.stored for file in accounts),
        duplicate=sum(file.duplicate for file in accounts),
        rejected=sum(file.rejected for file in accounts),
        rejects_path=str(rejects) if rejects else None,
        catalog_match=catalog_match,
        offers_match=offers_match,
    )


def _read_files(
    store: Store,
    sources: dict[Table, Sequence[Source]],
    readers: Mapping[str, Callable[[Fields], pl.DataFrame]],
    options: ImportOptions,
    on_step: Callable[[str], None],
) -> dict[Table, list[_File]]:
    if not any(sources.values()):
        raise InputError(
            "There is nothing to import. Give --events, --items, --users, --offers or --surveys."
        )
    type_vocabulary(options)  # A mistyped option should fail before a large file is read.
    column_map = ColumnMap(options.columns, options.saved_columns)
    totals = {file.columns["total"] for file in store.manifest.files if "total" in file.columns}
    outcomes = {column for file in store.manifest.files for column in outcomes_among(file.columns)}

    files: dict[Table, list[_File]] = {table: [] for table in sources}
    for table in sources:
        for source in sources[table]:
            on_step(f"Reading {table}")
            for sheet in read_source(
                source, table, partial(column_map.header_score, table), options.encoding
            ):
                preset = adapt_shopify(sheet, table, column_map.chosen(sheet, table))
                fields = Fields(sheet, column_map.recognise(sheet, table, preset), options)
                if table == "events":
                    rows = with_occurrences(read_events(fields, totals, outcomes))
                    outcomes |= outcomes_among(fields.roles)
                    totals |= {column for role, column in fields.roles.items() if role == "total"}
                else:
                    rows = readers[table](fields)
                rejections = sheet.rejections()
                if table == "surveys":  # An answer must not get into a file or a message.
                    rejections = rejections.with_columns(row=pl.lit(""))
                files[table].append(file := _File(table, fields, rows, rejections))
                if table == "events":
                    file.described = {key: described_in_log(fields, key) for key in ("item_id", "user_id")}
                    sheet.release_cells(keep=SAMPLE_ROWS)
    column_map.check_all_used()
    for table_files in files.values():
        _require_usable_rows(table_files)
    return files


def _require_usable_rows(files: list[_File]) -> None:
    if files and not any(file.rows.height for file in files):
        file = max(files, key=lambda file: file.rejections.height)
        findings = summarise(file.rejections) or ["It has column names, but no rows. Export it again."]
        heading = f"{file.fields.sheet.name} has no usable row, so nothing was imported."
        advice = (
            "If a column was given the wrong role, use --map ROLE=COLUMN, or --map ROLE= to leave it out."
        )
        raise InputError("\n  ".join([heading, *findings, *([advice] if file.rejections.height else [])]))


def _new_events(store: Store, files: list[_File]) -> pl.DataFrame | None:
    parts = []
    for file, is_new in zip(files, find_new(store, [file.rows for file in files]), strict=True):
        new = file.rows.filter(is_new)
        file.stored = count_rows(new)
        if file.stored:
            parts.append(new.drop(SOURCE_ROW, strict=False))
    if not parts:
        return None
    # Two formats may give one context column two types. Text holds both without loss.
    dtypes = {name: dtype for part in parts for name, dtype in part.schema.items()}
    mixed = {name for part in parts for name, dtype in part.schema.items() if dtype != dtypes[name]}
    parts = [
        part.with_columns(as_text(part[name]).alias(name) for name in mixed if name in part) for part in parts
    ]
    return pl.concat(parts, how="diagonal")


def _new_offers(store: Store, files: list[_File]) -> pl.DataFrame | None:
    if not files:
        return None
    snapshot, counts = snapshot_of([file.rows for file in files])
    previous = store.offers()
    if is_same_snapshot(snapshot, previous):
        return None
    for file, count in zip(files, counts, strict=True):
        file.stored = count
    if previous.height:
        files[-1].fields.sheet.notes.append(f"This import replaces the {previous.height:,} earlier offer(s).")
    return snapshot


def _merged(table: pl.DataFrame, files: list[_File]) -> pl.DataFrame:
    for file in files:
        rows = file.rows.with_columns(pl.lit(False).alias(FROM_LOG)) if FROM_LOG in table else file.rows
        table, file.stored = upsert(table, rows)
    return table


def _filled_from_logs(table: pl.DataFrame, logs: list[_File]) -> pl.DataFrame:
    key = table.columns[0]
    for log in logs:
        described = log.described[key]
        if (
            described is not None
            and (missing := described.join(table, on=key, how="anti", maintain_order="left")).height
        ):
            marked = missing.with_columns(pl.lit(True).alias(FROM_LOG)) if key == "item_id" else missing
            table = pl.concat([table, spelt_as(table, marked)], how="diagonal")
    return table


def _catalog_match(store: Store, catalog: pl.DataFrame, files: dict[Table, list[_File]]) -> float | None:
    """Of this import's events or, if it brings only a catalog, of the store's."""
    had_catalog = _has_imported(store, "items")
    had_events = store.counts().events > 0
    if files["events"] and (files["items"] or had_catalog):
        event_items = pl.concat(file.rows["item_id"] for file in files["events"])
    elif files["items"] and had_events:
        event_items = store.events().select("item_id").collect().to_series()
    else:
        return None
    return check_match(
        event_items,
        catalog["item_id"],
        [file.fields for file in files["events"]],
        [file.fields for file in files["items"]],
        have_matched_before=had_catalog and had_events,
    )


def _offers_match(store: Store, catalog: pl.DataFrame, files: dict[Table, list[_File]]) -> float | None:
    if not files["offers"] or not (files["items"] or _has_imported(store, "items")):
        return None
    return check_match(
        pl.concat(file.rows["item_id"] for file in files["offers"]),
        catalog["item_id"],
        [file.fields for file in files["offers"]],
        [file.fields for file in files["items"]],
        have_matched_before=False,  # A snapshot is whole, so it cannot be a batch about new items alone.
        table="offers",
    )


def _has_imported(store: Store, table: Table) -> bool:
    return any(file.table == table for file in store.manifest.files)
