"""What a plan is made of, and the steps that write Kubernetes objects."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import ClassVar, NamedTuple

from .._base.data import Json, merged, name_of


class Write(NamedTuple):
    """What a step does to what. For a kind of Kubernetes', this is also the right that it takes."""

    verb: str
    kind: str
    name: str = ""  # Empty for any.


@dataclass(frozen=True)
class Step:
    """Its fields say all that it would write. Those that are not compared are its wording, and what was seen."""

    text: str = field(compare=False)
    component: str = field(default="", kw_only=True)
    restarts: int = field(default=0, kw_only=True, compare=False)
    elections: int = field(default=0, kw_only=True, compare=False)
    irreversible: bool = field(default=False, kw_only=True, compare=False)
    disturbs_clients: bool = field(default=False, kw_only=True, compare=False)  # Even with no restart or election.
    disturbs_backups: bool = field(default=False, kw_only=True, compare=False)
    # Bookkeeping and putting back, which any approved plan may come to need.
    routine: ClassVar[bool] = False
    # Whether it rests on what members said, which no precondition of the write can hold them to.
    rests_on_members: ClassVar[bool] = False
    # Whether it is meant for what somebody else owns, which takes a confirmed adoption.
    adopts: ClassVar[bool] = False
    rights: ClassVar[Sequence[Write]] = ()  # Beyond its writes.

    @property
    def writes(self) -> list[Write]:
        return [Write("run", type(self).__name__, self.component)]

    @property
    def allows(self) -> list[Write]:
        """What approving it approves."""
        return self.writes

    @property
    def content(self) -> Json:
        return {one.name: getattr(self, one.name) for one in fields(self) if one.compare}

    @property
    def rehearsals(self) -> list[Step]:
        """The writes of a user's own values, for the API server to judge in a dry run."""
        return []

    @property
    def identity(self) -> str:
        """The same for the same step of a later plan."""
        return f"{type(self).__name__} {self.writes}"


@dataclass(frozen=True)
class Wait(Step):
    """Changes nothing. `pods` are those that it is for."""

    pods: tuple[str, ...]

    @property
    def writes(self) -> list[Write]:
        return []

    @property
    def identity(self) -> str:
        return f"{type(self).__name__} {self.pods}"


@dataclass(frozen=True)
class Aside(Step):
    """A write that leaves nothing behind, such as a nudge to a kubelet. It takes no lock, and counts as no change."""

    routine = True


@dataclass(frozen=True)
class Expected(Step):
    """Stands in a plan for steps that can be chosen only later."""

    expected: list[Write]

    @property
    def writes(self) -> list[Write]:
        return self.expected


@dataclass(frozen=True, repr=False)
class Apply(Step):
    """Creates `wanted` if `live` is None, and otherwise sets our fields."""

    wanted: Json
    live: Json | None = field(compare=False)
    new_pods: bool = False

    @property
    def writes(self) -> list[Write]:
        return [Write("patch" if self.live else "create", self.wanted["kind"], name_of(self.wanted))]

    @property
    def allows(self) -> list[Write]:
        """What is created for one purpose may then be completed for another."""
        return [*self.writes, self.writes[0]._replace(verb="patch")]

    @property
    def content(self) -> Json:
        return _decoded(self.wanted["kind"], self.wanted)

    @property
    def rehearsals(self) -> list[Step]:
        return [self]


@dataclass(frozen=True)
class Patch(Step):
    kind: str
    name: str
    patch: Json = field(repr=False)
    before: Json | None = field(default=None, kw_only=True, compare=False)  # For a diff.

    @property
    def writes(self) -> list[Write]:
        return [Write("patch", self.kind, self.name)]

    @property
    def content(self) -> Json:
        return _decoded(self.kind, self.patch)


@dataclass(frozen=True)
class Note(Patch):
    """To the cluster's record."""

    routine = True


@dataclass(frozen=True)
class Delete(Step):
    live: Json = field(compare=False, repr=False)
    propagation: str = "Background"

    @property
    def writes(self) -> list[Write]:
        return [Write("delete", self.live["kind"], name_of(self.live))]


@dataclass(frozen=True)
class Scale(Step):
    statefulset: str
    replicas: int
    rests_on_members = True

    @property
    def writes(self) -> list[Write]:
        return [Write("patch", "StatefulSet", self.statefulset)]


@dataclass(frozen=True)
class Restart(Step):
    pod: str
    uid: str = field(compare=False)
    wipe: str = field(compare=False)  # The UID of the claim that goes too, if any.
    claim: str = ""
    # The remaining voters must first have all that was acknowledged with its vote.
    awaits_majority: bool = field(default=False, compare=False)
    enters_maintenance: bool = field(default=False, compare=False)

    @property
    def writes(self) -> list[Write]:
        claims = [Write("delete", "PersistentVolumeClaim", self.claim)] if self.wipe else []
        return [*claims, Write("delete", "Pod", self.pod)]


def changes(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if not isinstance(step, Wait)]


def _decoded(kind: str, body: Json) -> Json:
    data = body.get("data", {}) if kind == "Secret" else {}
    return merged(body, {"data": {key: base64.b64decode(data[key]).decode() for key in data}}) if data else body


def reconfiguring(component: str) -> Write:
    return Write("run", "Reconfigure", component)


def stepping_down(component: str) -> Write:
    return Write("run", "StepDown", component)
