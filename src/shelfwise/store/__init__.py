"""The source of truth: immutable Parquet segments, and a manifest that says which of them count."""
