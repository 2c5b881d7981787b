"""Helpers for the plain JSON values that Kubernetes and Ansible exchange."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]


MANAGER = "operatorless.mongodb"


def dig(value: Any, *path: str, default: Any = None) -> Any:
    for key in path:
        if not isinstance(value, Mapping) or value.get(key) is None:
            return default
        value = value[key]
    return value


def merged(*layers: Mapping[str, Any]) -> Json:
    """Later layers win. Mappings merge; anything else is replaced."""
    stacks: dict[str, list[Any]] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping) and key in stacks and isinstance(stacks[key][-1], Mapping):
                stacks[key].append(value)
            else:
                stacks[key] = [value]
    return {key: merged(*stack) if stack[1:] else stack[0] for key, stack in stacks.items()}


def without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value


def flattened(mapping: Json, path: str = "") -> Json:
    """By dotted name."""
    found: Json = {}
    for key, value in mapping.items():
        found |= flattened(value, f"{path}{key}.") if isinstance(value, dict) else {path + key: value}
    return found


def digest(value: Any) -> str:
    """Stored in names and annotations: another algorithm would restart every pod."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def name_of(resource: Json) -> str:
    return str(resource["metadata"]["name"])


def by_name(resources: Iterable[Json]) -> dict[str, Json]:
    return {name_of(resource): resource for resource in resources}


def label(resource: Json | None, key: str) -> str:
    return str(dig(resource, "metadata", "labels", key, default=""))


def annotation(resource: Json | None, key: str) -> str:
    return str(dig(resource, "metadata", "annotations", key, default=""))


def is_taken_in(workload: Json) -> bool:
    """Whether its controller has seen its latest spec."""
    return bool(dig(workload, "status", "observedGeneration") == workload["metadata"].get("generation"))


def is_terminating(resource: Json | None) -> bool:
    return dig(resource, "metadata", "deletionTimestamp") is not None


def condition(resource: Json | None, kind: str) -> Json | None:
    """The status condition of that type, if it is true."""
    conditions: list[Json] = dig(resource, "status", "conditions", default=[])
    return next((item for item in conditions if item["type"] == kind and item["status"] == "True"), None)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def utc_time(seconds: int) -> str:
    return stamp(datetime.fromtimestamp(seconds, UTC))


def stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
