"""A request's id holds its time, its seed and its placement, so an event can be placed without the logs."""

import polars as pl

MOMENT_END, SEED_END = 14, 30
FORM = r"^[0-9a-f]{30}-(\w+)$"


def first_id_at(moment: int) -> str:
    return f"{max(moment, 0):014x}"


def request_id(moment: int, seed: int, placement: str) -> str:
    return f"{first_id_at(moment)}{seed:016x}-{placement}"


def moment_of(request_id: str) -> int:
    return int(request_id[:MOMENT_END], 16)


def seed_of(request_id: str) -> int:
    return int(request_id[MOMENT_END:SEED_END], 16)


def placements_of(request_ids: pl.Expr) -> pl.Expr:
    return request_ids.str.extract(FORM)


def moments_of(request_ids: pl.Expr) -> pl.Expr:
    return (
        pl.when(request_ids.str.contains(FORM)).then(request_ids.str.head(MOMENT_END)).str.to_integer(base=16)
    )
