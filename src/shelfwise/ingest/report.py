"""What an import did, as figures and as text."""

import msgspec

from shelfwise.store.manifest import ImportedFile


class ImportReport(msgspec.Struct, frozen=True):
    files: list[ImportedFile]
    read: int
    stored: int
    duplicate: int
    rejected: int
    rejects_path: str | None
    """The CSV of rejected rows; None if there are none."""
    catalog_match: float | None
    """The share of events whose item is in the catalog; None without events or without a catalog."""
    offers_match: float | None = None
    """The same share of the offers."""

    def lines(self) -> list[str]:
        lines = []
        for file in self.files:
            roles = ", ".join(
                role if role == column else f"{role} = {column}" for role, column in file.columns.items()
            )
            lines += [
                f"{file.table.capitalize()} from {file.name}",
                f"  Columns: {roles}",
                f"  {_account(file)}",
            ]
            lines += [f"  {note}" for note in file.notes]
        if len(self.files) > 1:
            lines.append(f"In all, {_account(self)}")
        for table, share in (("events", self.catalog_match), ("offers", self.offers_match)):
            if share is not None:
                lines.append(f"{share:.1%} of the {table} are about an item in the catalog.")
        if self.rejects_path:
            lines.append(f"The rejected rows, with line and reason, are in {self.rejects_path}")
        if not self.stored:
            lines.append("Nothing new: every usable row was in the workspace already.")
        return lines


def _account(rows: ImportedFile | ImportReport) -> str:
    return (
        f"{rows.read:,} rows read: {rows.stored:,} stored, "
        f"{rows.duplicate:,} duplicate, {rows.rejected:,} rejected."
    )
