"""The journal, the request logs, their rollups, and who was in a trial."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "journal_head",
        Column("store_id", String, primary_key=True),
        Column("last", BigInteger, nullable=False),
    )
    op.create_table(
        "journal_entries",
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("payload", LargeBinary, nullable=False),
    )
    op.create_table(
        "request_logs",
        Column("request_id", String, primary_key=True),
        Column("subject", String, index=True),
        Column("record", LargeBinary, nullable=False),
    )
    op.create_table(
        "enrolments",
        *(Column(name, String, primary_key=True) for name in ("subject", "arm")),
        Column("request_id", String, nullable=False, index=True),
    )
    op.create_table(
        "rollups",
        Column("hour", BigInteger, primary_key=True),
        *(Column(name, String, primary_key=True) for name in ("placement", "model", "arm", "measure")),
        Column("amount", BigInteger, nullable=False),
    )
