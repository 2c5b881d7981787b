"""The step that writes to Atlas."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from .._base.data import Json
from .._model.steps import Step
from .compare import changes


class Part(Enum):
    CLUSTER = auto()
    FLEX = auto()
    STATUS = auto()
    PROCESS_ARGS = auto()
    BACKUP = auto()
    GLOBAL_WRITES = auto()
    ZONE_MAPPING = auto()
    MANAGED_NAMESPACES = auto()


@dataclass(frozen=True)
class Call(Step):
    """`before` and `after` are what a diff shows."""

    method: str
    part: Part
    body: Json | None = None
    query: Json | None = None
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)


def update(subject: str, part: Part, before: Json, after: Json, body: Json) -> list[Call]:
    found = changes(before, after)
    return [Call(f"update {subject}: {', '.join(found)}", "PATCH", part, body, None, before, after)] if found else []
