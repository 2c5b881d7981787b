"""Says in words how two of Atlas's descriptions differ."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._base.data import Json


def changes(before: Json, after: Json) -> list[str]:
    """Each once, however many shards and regions it applies to."""
    return list(dict.fromkeys(_changes(before, after, "")))


def _changes(before: Any, after: Any, path: str) -> Iterator[str]:
    if isinstance(after or before, dict):
        before, after = before or {}, after or {}
        for key in after | before:
            yield from _changes(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
    elif before and after and isinstance(after, list) and isinstance(after[0], dict) and len(before) == len(after):
        for old, new in zip(before, after, strict=True):
            yield from _changes(old, new, "" if path in ("replicationSpecs", "regionConfigs") else path)
    elif after is None and path.endswith("diskIOPS"):
        return  # Left for Atlas to derive from a new size.
    # Atlas leaves out what is switched off or empty.
    elif before != after and not (before is None and after in (False, [], {})):
        yield f"{path} {_shown(before)} -> {_shown(after)}"


def _shown(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        names = [item.get("regionName") for item in value]
        return "+".join(names) if all(names) else str(len(value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "(none)" if value in (None, []) else value if isinstance(value, str) else json.dumps(value)


def among(live: Json, wanted: Json) -> Json:
    """The live values of the fields that the user set."""
    return {
        key: among(live[key], value) if isinstance(value, dict) else live[key]
        for key, value in wanted.items()
        if live.get(key) is not None
    }
