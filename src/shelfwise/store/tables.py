"""The SQL tables. A change here needs a migration."""

from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, MetaData, String, Table

SCHEMA_VERSION = "0002"

metadata = MetaData()

# One row. Writers take turns on it, so entries are numbered without gaps, in the order of their commits.
journal_head = Table(
    "journal_head",
    metadata,
    Column("store_id", String, primary_key=True),
    Column("last", BigInteger, nullable=False),
)

journal_entries = Table(
    "journal_entries",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("payload", LargeBinary, nullable=False),
)

request_logs = Table(
    "request_logs",
    metadata,
    Column("request_id", String, primary_key=True),  # begins with the time, so this is in time order
    Column("subject", String, index=True),  # the digest of the user or session
    Column("record", LargeBinary, nullable=False),
)

# Who has been in an arm of a trial, so that reading one costs a row for each user, not for each request.
enrolments = Table(
    "enrolments",
    metadata,
    Column("subject", String, primary_key=True),
    Column("arm", String, primary_key=True),
    Column("request_id", String, nullable=False, index=True),  # their first
)

rollups = Table(
    "rollups",
    metadata,
    Column("hour", BigInteger, primary_key=True),
    Column("placement", String, primary_key=True),
    Column("model", String, primary_key=True),
    Column("arm", String, primary_key=True),
    Column("measure", String, primary_key=True),
    Column("amount", BigInteger, nullable=False),
)

survey_answers = Table(
    "survey_answers",
    metadata,
    Column("prompt_id", String, primary_key=True),
    Column("subject", String, nullable=False, index=True),
    *(Column(name, String) for name in ("user_id", "session_id", "item_id", "question", "version")),
    Column("timestamp", BigInteger, nullable=False),
    Column("request_id", String),
    Column("probability", Double),
    Column("recorded_at", BigInteger, nullable=False, index=True),
    *(Column(name, String) for name in ("answer", "reason")),
    Column("score", Double),
    Column("answered_at", BigInteger),
)

survey_texts = Table(
    "survey_texts",
    metadata,
    Column("prompt_id", String, primary_key=True),
    Column("recorded_at", BigInteger, nullable=False),
    Column("text", String, nullable=False),
)

# When each person was last asked.
survey_turns = Table(
    "survey_turns",
    metadata,
    Column("subject", String, primary_key=True),
    Column("timestamp", BigInteger, nullable=False),
)
