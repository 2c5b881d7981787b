"""The step that writes to Atlas."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum, auto

from .._base.data import Json
from .._model.steps import Step, Write
from .compare import changes

# Atlas may restart the members one by one to change these. It does not say beforehand whether it will.
_ROLLING = (
    "replicationSpecs",
    "clusterType",
    "mongoDBMajorVersion",
    "encryptionAtRestProvider",
    "rootCertType",
    "redactClientLogData",
)


class Part(StrEnum):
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
    before: Json = field(default_factory=dict, compare=False)
    after: Json = field(default_factory=dict, compare=False)

    @property
    def writes(self) -> list[Write]:
        return [Write(self.method, self.part, "paused" if "paused" in (self.body or {}) else "settings")]

    @property
    def identity(self) -> str:
        return f"{self.writes} {self.body} {self.query}"


def update(subject: str, part: Part, before: Json, after: Json, body: Json) -> list[Call]:
    found = changes(before, after)
    rolls = int(part is Part.PROCESS_ARGS or any(key in body for key in _ROLLING))
    text = f"update {subject}: {', '.join(found)}"
    return [Call(text, "PATCH", part, body, None, before, after, restarts=rolls, elections=rolls)] if found else []
