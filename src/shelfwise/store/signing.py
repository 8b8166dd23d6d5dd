"""Keys as they are now, and tokens in a key's name. Each is signed with its key's hash, and ends with it."""

import base64
import hmac
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from shelfwise.core.errors import InputError, UnavailableError
from shelfwise.core.files import Watched
from shelfwise.store.keys import NAME, Key, hash_of, read_keys

ClaimT = TypeVar("ClaimT")


class Signer:
    """A token's prefix is signed too, so one that was made for one purpose serves no other.

    With a `secret`, the keys' hashes alone are not enough to make one.
    """

    def __init__(self, workspace: Path, secret: Callable[[], bytes] = bytes) -> None:
        def valid() -> tuple[dict[str, Key], dict[str, str]]:
            try:
                stored = read_keys(workspace).by_hash
            except InputError as error:  # It is no fault of a caller's, who must not learn the file's path.
                raise UnavailableError(str(error)) from error
            keys = {hashed: key for hashed, key in stored.items() if not key.revoked}
            return keys, {key.id: hashed for hashed, key in keys.items()}

        self._keys, self._secret = Watched(workspace / NAME, valid), secret

    def key(self, secret: str) -> Key | None:
        return self._keys()[0].get(hash_of(secret))

    def token(self, prefix: str, key_id: str, expires: int, claim: Any) -> str:
        text = base64.urlsafe_b64encode(msgspec.msgpack.encode((key_id, expires, claim))).decode()
        return self._signed(prefix + text, self._keys()[1][key_id])

    def claim(self, prefix: str, token: str, kind: type[ClaimT], now: int) -> tuple[Key, ClaimT] | None:
        """Of a token that still holds."""
        keys, hashes = self._keys()
        try:
            packed = base64.urlsafe_b64decode(text := token.removeprefix(prefix).partition(".")[0])
            key_id, expires, claim = msgspec.msgpack.decode(packed, type=tuple[str, int, kind])  # type: ignore[valid-type]
            is_signed = hmac.compare_digest(
                token.encode(), self._signed(prefix + text, hashes[key_id]).encode()
            )
        except (ValueError, KeyError, RecursionError):
            return None
        return (keys[hashes[key_id]], claim) if is_signed and now < expires else None

    def _signed(self, text: str, key_hash: str) -> str:
        return f"{text}.{hmac.digest(self._secret() + key_hash.encode(), text.encode(), 'sha256').hex()}"
