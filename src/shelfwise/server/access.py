"""Who is calling: the holder of a key, or of a token that a key's holder minted for one person."""

from pathlib import Path
from typing import Literal, NamedTuple

from shelfwise.api.requests import Personal
from shelfwise.store.signing import Signer

TOKEN_PREFIX = "swt_"
Level = Literal["anyone", "token", "app", "admin"]
LEVELS: tuple[Level, ...] = ("anyone", "token", "app", "admin")  # each may do all that those before it may


class Caller(NamedTuple):
    level: Level
    key_id: str = ""
    bearer: Personal | None = None


ANYONE = Caller("anyone")


class Access:
    def __init__(self, workspace: Path) -> None:
        self._signer = Signer(workspace)

    def caller(self, authorization: str, now: int) -> Caller:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return ANYONE
        if not (secret := secret.strip()).startswith(TOKEN_PREFIX):
            return Caller(key.role, key.id) if (key := self._signer.key(secret)) else ANYONE
        found = self._signer.claim(TOKEN_PREFIX, secret, Personal, now)
        return Caller("token", found[0].id, found[1]) if found else ANYONE

    def mint(self, caller: Caller, bearer: Personal, expires: int) -> str:
        return self._signer.token(TOKEN_PREFIX, caller.key_id, expires, bearer)
