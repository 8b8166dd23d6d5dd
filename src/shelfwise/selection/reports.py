"""What the reports share."""

from typing import Any

import polars as pl


class Report:
    def as_json(self) -> dict[str, Any]:
        """With a list of rows for each frame."""
        return {
            name: own.to_dicts() if isinstance(own, pl.DataFrame) else own for name, own in vars(self).items()
        }
