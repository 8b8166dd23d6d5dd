"""Who is calling: the holder of a key, or of a token that a key's holder minted for one person."""

import base64
import hmac
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from shelfwise.api.requests import Personal
from shelfwise.core.files import Watched
from shelfwise.store import keys
from shelfwise.store.keys import hash_of, read_keys

TOKEN_PREFIX = "swt_"
Level = Literal["anyone", "token", "app", "admin"]
LEVELS: tuple[Level, ...] = ("anyone", "token", "app", "admin")  # each may do all that those before it may


class Caller(NamedTuple):
    level: Level
    key_id: str = ""
    bearer: Personal | None = None


class _Claims(msgspec.Struct, array_like=True):
    key_id: str
    expires: int
    bearer: Personal


ANYONE = Caller("anyone")


class Access:
    """A token is signed with its key's hash, so revoking a key ends its tokens too."""

    def __init__(self, workspace: Path) -> None:
        def valid() -> tuple[dict[str, Caller], dict[str, str]]:
            own = {hashed: key for hashed, key in read_keys(workspace).by_hash.items() if not key.revoked}
            callers = {hashed: Caller(key.role, key.id) for hashed, key in own.items()}
            return callers, {key.id: hashed for hashed, key in own.items()}

        self._keys = Watched(workspace / keys.NAME, valid)

    def caller(self, authorization: str, now: int) -> Caller:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return ANYONE
        callers, hashes = self._keys()
        if not (secret := secret.strip()).startswith(TOKEN_PREFIX):
            return callers.get(hash_of(secret), ANYONE)
        try:
            text = secret.removeprefix(TOKEN_PREFIX).partition(".")[0]
            claims = msgspec.msgpack.decode(base64.urlsafe_b64decode(text), type=_Claims)
        except (ValueError, RecursionError):
            return ANYONE
        is_signed = claims.key_id in hashes and hmac.compare_digest(
            secret.encode(), _signed(text, hashes[claims.key_id]).encode()
        )
        return Caller("token", claims.key_id, claims.bearer) if is_signed and now < claims.expires else ANYONE

    def mint(self, caller: Caller, bearer: Personal, expires: int) -> str:
        text = base64.urlsafe_b64encode(
            msgspec.msgpack.encode(_Claims(caller.key_id, expires, bearer))
        ).decode()
        return _signed(text, self._keys()[1][caller.key_id])


def _signed(text: str, key_hash: str) -> str:
    return f"{TOKEN_PREFIX}{text}.{hmac.digest(key_hash.encode(), text.encode(), 'sha256').hex()}"
