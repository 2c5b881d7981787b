"""How much input is read at all. Each bound is far above what a real inventory needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from .errors import InputError

MOST_SHARDS = 500
DEEPEST = 40
MOST_VALUES = 250_000
MOST_CHARACTERS = 64 * 1024**2
LONGEST_YAML = 256 * 1024
TOO_DEEP = f"it nests more than {DEEPEST} levels deep, or an alias holds itself"


def check(value: Any, path: str) -> None:
    if problem := excess(value):
        raise InputError(path, f"{problem}.")


def excess(value: Any) -> str | None:
    """What is too big about a value or a YAML node, with its aliases written out. It gives up at the first bound."""
    pending, count, characters = [(value, 0)], 0, 0
    while pending:
        item, depth = pending.pop()
        item = item.value if isinstance(item, yaml.ScalarNode) else item
        inner, length = ((), len(item)) if isinstance(item, str) else (_parts(item), 0)
        count, characters = count + len(inner), characters + length
        if depth > DEEPEST:
            return TOO_DEEP
        if count > MOST_VALUES:
            return f"it has more than {MOST_VALUES} keys and values, counting each use of an alias"
        if characters > MOST_CHARACTERS:
            return f"it has more than {MOST_CHARACTERS} characters, counting each use of an alias"
        pending += [(part, depth + 1) for part in inner]
    return None


def _parts(item: Any) -> Sequence[Any]:
    if isinstance(item, yaml.MappingNode | Mapping):
        pairs = item.items() if isinstance(item, Mapping) else item.value
        return [part for pair in pairs for part in pair]
    item = item.value if isinstance(item, yaml.SequenceNode) else item
    return item if isinstance(item, list | tuple) else ()
