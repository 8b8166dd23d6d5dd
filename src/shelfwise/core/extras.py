"""Optional libraries."""

from importlib.util import find_spec

from shelfwise.core.errors import InputError

MODULES = {
    "neural": "torch",
    "qdrant": "qdrant_client",
    "ray": "ray",
    "text": "sentence_transformers",
    "tune": "optuna",
}


def has_extra(extra: str) -> bool:
    return bool(find_spec(MODULES[extra]))


def require_extra(extra: str, what: str) -> None:
    if not has_extra(extra):
        raise InputError(f'{what} needs {MODULES[extra]}. In a clone, run: pip install ".[{extra}]"')
