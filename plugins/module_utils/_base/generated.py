"""Values that every plan makes up anew. A plan's ID has what they are for in their place."""

from __future__ import annotations

import re
import secrets

_PURPOSES: dict[str, str] = {}
# A PEM block, a password or a key, as a larger text may hold one.
_EMBEDDED = re.compile(r"-----BEGIN.*?-----END[^\n]*\n|[A-Za-z0-9+/]{48,}", re.DOTALL)


def generated(value: str, purpose: str) -> str:
    _PURPOSES[value] = purpose
    return value


def new_password() -> str:
    return generated(secrets.token_hex(24), "a new password")


def without_generated(text: str) -> str:
    return _PURPOSES.get(text) or _EMBEDDED.sub(lambda found: _PURPOSES.get(found[0], found[0]), text)
