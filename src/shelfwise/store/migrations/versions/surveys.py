"""Survey prompts with their answers, free text, and the cooldown."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, String

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "survey_answers",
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
    op.create_table(
        "survey_texts",
        Column("prompt_id", String, primary_key=True),
        Column("recorded_at", BigInteger, nullable=False),
        Column("text", String, nullable=False),
    )
    op.create_table(
        "survey_turns",
        Column("subject", String, primary_key=True),
        Column("timestamp", BigInteger, nullable=False),
    )
