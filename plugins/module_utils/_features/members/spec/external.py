"""A replset's `external`."""

from __future__ import annotations

import re
from typing import Any

from ...._base import values
from ...._base.data import Json
from ...._base.errors import InputError
from ...._model.member import External
from .group import MEMBER_FIELDS

_ADDRESS = r"(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9_][-A-Za-z0-9_.]*)(:[0-9]{1,5})?"


@values.accepts(matching=_ADDRESS)
def address(value: Any, path: str) -> str:
    """As MongoDB writes it."""
    # It is not quoted, because a whole connection string would hold a password.
    if not (match := re.fullmatch(_ADDRESS, values.text(value, path).strip())):
        raise InputError(path, "expected HOST:PORT, as in mongo1.example.com:27017, with nothing before or after it.")
    if re.fullmatch(r"localhost|127\.[0-9.]+|\[::1\]", match[1]):
        raise InputError(path, f"in a pod, {match[1]} is the pod itself. Give a name that the pods can reach.")
    return f"{match[1]}:{values.integer(1, 65535)((match[2] or ':27017')[1:], path)}"


_SETTINGS = MEMBER_FIELDS | {"hidden": values.boolean}
_options = values.options({"host": address, "state": values.choice("present", "absent"), **_SETTINGS}, ["host"])


@values.accepts(either=(_options, address))
def _member(value: Any, path: str) -> Any:
    return _options(value if isinstance(value, dict) else {"host": value}, path)


external_options = values.list_of(_member)


def build_external(listed: list[Json], path: str) -> tuple[External, ...]:
    values.unique((options["host"] for options in listed), path)
    for index, options in enumerate(listed):
        if options.get("priority") and (options.get("votes") == 0 or options.get("hidden")):
            raise InputError(f"{path}[{index}]", "a member with a priority must have a vote, and cannot be hidden.")
    return tuple(
        External(one["host"], {key: one[key] for key in _SETTINGS if key in one}, one.get("state") == "absent")
        for one in listed
    )
