"""The steps on what a former owner made. None shows a diff, since its objects may have passwords in plain text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...._base.data import Json, dig, name_of
from ...._model.kubernetes.objects import title
from ...._model.rights import on
from ...._model.steps import Delete, Patch, Step, Write


@dataclass(frozen=True)
class Amend(Patch):
    adopts = True


@dataclass(frozen=True)
class Withdraw(Delete):
    """It ends once the object has gone."""

    adopts = True


@dataclass(frozen=True)
class PutBack(Step):
    wanted: Json = field(repr=False)

    @property
    def writes(self) -> list[Write]:
        return on(self.wanted["kind"], "create", name_of(self.wanted))


@dataclass(frozen=True)
class AlignPods(Step):
    """Labels the former pods with the revision of our StatefulSet that has their template."""

    statefulset: str
    adopts = True

    @property
    def writes(self) -> list[Write]:
        return on("Pod", "patch")


@dataclass(frozen=True)
class Reown(Step):
    """Makes objects the dependents of an owner that has been made anew."""

    kind: str
    name: str
    dependents: tuple[tuple[str, str], ...]
    adopts = True

    @property
    def writes(self) -> list[Write]:
        return [Write("patch", kind, name) for kind, name in self.dependents]


@dataclass(frozen=True)
class PutTemplate(Step):
    statefulset: str
    template: Json = field(repr=False)

    @property
    def writes(self) -> list[Write]:
        return on("StatefulSet", "patch", self.statefulset)


@dataclass(frozen=True)
class RunOnce(Step):
    job: Json = field(repr=False)
    rights = (*on("Job", "get delete"), *on("Pod/log", "get"))

    @property
    def writes(self) -> list[Write]:
        return on("Job", "create", name_of(self.job))


def amend(
    live: Json | None,
    reason: str,
    labels: Mapping[str, str | None] | None = None,
    annotations: Mapping[str, str | None] | None = None,
    spec: Json | None = None,
) -> list[Step]:
    """Gives the object these values where it has others. None removes one, and a field of `spec` is replaced whole."""
    if live is None:
        return []
    metadata = {
        part: changed
        for part, wanted in (("labels", labels), ("annotations", annotations))
        if (changed := {key: to for key, to in (wanted or {}).items() if dig(live, "metadata", part, key) != to})
    }
    fields = {
        key: _replacing(dig(live, "spec", key), to) for key, to in (spec or {}).items() if dig(live, "spec", key) != to
    }
    patch = ({"metadata": metadata} if metadata else {}) | ({"spec": fields} if fields else {})
    return [Amend(f"update {title(live)}: {reason}", live["kind"], name_of(live), patch)] if patch else []


def _replacing(present: object, wanted: object) -> object:
    """As a merge patch."""
    if isinstance(present, dict) and isinstance(wanted, dict):
        return {key: _replacing(present.get(key), wanted.get(key)) for key in present | wanted}
    return wanted
