"""The operations that a killed run leaves unfinished, as the record holds them, and what may run beside each."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from .._base.data import Json
from .._base.errors import Refusal
from .member import Fence

ADOPTION_KEY = "adoption"
# Saving what there is, taking it, and holding it; then going back in two parts, or else finishing.
AdoptionPhase = Literal["saving", "taking", "taken", "returning", "releasing", "finishing"]


class Activity(StrEnum):
    """What a run is there to do. One that only reads has none."""

    DEPLOY = "deploy"
    RESTART = "restart"  # Also a switchover and a resync.
    ROTATE = "rotate"
    BACKUP = "backup"
    RESTORE = "restore"
    RECOVER = "recover"
    DESTROY = "destroy"
    ADOPT = "adopt"
    COMMAND = "command"


@dataclass(frozen=True)
class Operation(ABC):
    phase: str

    @property
    @abstractmethod
    def stored(self) -> dict[str, str | None]:
        """Its keys in the record, with None for those of its other phases."""


@dataclass(frozen=True)
class MajorityRecovery(Operation):
    replset: str
    earlier: Fence  # To put back, if no config was forced.
    phase: Literal["fencing"] = field(default="fencing", kw_only=True)

    @property
    def stored(self) -> dict[str, str | None]:
        return {f"fencing.{self.replset}": str(self.earlier)}


@dataclass(frozen=True)
class CredentialsRecovery(Operation):
    # New Secrets, with a restart of all servers or without; and then their passwords, which deploy can set too.
    phase: Literal["restart", "live", "passwords"]

    @property
    def stored(self) -> dict[str, str | None]:
        last = self.phase == "passwords"
        return {"recovering": None if last else self.phase, "recovered": "true" if last else None}


@dataclass(frozen=True)
class DataRestore(Operation):
    phase: Literal["replacing", "finishing"]
    request: str  # A hash of what was asked for.
    job: str
    backup: str
    way_back: str = ""  # The backup of what was there before.
    kept_users: str = ""  # The stem of the collections that hold the users to put back.

    @property
    def stored(self) -> dict[str, str | None]:
        key = "restore" if self.phase == "replacing" else "restore-finishing"
        more = {"restore-way-back": self.way_back or None, "restore-users": self.kept_users or None}
        return {"restore": None, "restore-finishing": None} | {key: f"{self.request} {self.job} {self.backup}"} | more


@dataclass(frozen=True)
class PartRestore(Operation):
    namespaces: tuple[str, ...]  # Those that it writes.
    way_back: str
    backup: str = ""
    place: str = ""  # Of that backup.
    phase: Literal["copying"] = field(default="copying", kw_only=True)

    @property
    def stored(self) -> dict[str, str | None]:
        kept = {"namespaces": self.namespaces, "way_back": self.way_back, "backup": self.backup, "place": self.place}
        return {"restore-part": json.dumps(kept)}


@dataclass(frozen=True)
class TlsMove(Operation):
    phase: str  # The mode that the servers are moving to.

    @property
    def stored(self) -> dict[str, str | None]:
        return {"tls-mode-next": self.phase}


@dataclass(frozen=True)
class ExporterRestart(Operation):
    phase: str  # "stale" as the password changes, and then a time: older pods have yet to restart.

    @property
    def stored(self) -> dict[str, str | None]:
        return {"exporters": self.phase}


@dataclass(frozen=True)
class PasswordOverlap(Operation):
    phase: str  # The time until which the old logins work.
    users: tuple[str, ...]

    @property
    def stored(self) -> dict[str, str | None]:
        return {"overlap-until": self.phase, "overlap-users": json.dumps(self.users)}


@dataclass(frozen=True)
class EncryptionChange(Operation):
    phase: str  # "on" or "off".

    @property
    def stored(self) -> dict[str, str | None]:
        return {"encryption-turning": self.phase}


@dataclass(frozen=True)
class VolumeMove(Operation):
    statefulsets: tuple[str, ...]
    phase: Literal["refilling"] = field(default="refilling", kw_only=True)

    @property
    def stored(self) -> dict[str, str | None]:
        return {"volumes-moving": " ".join(self.statefulsets)}


@dataclass(frozen=True)
class Conversion(Operation):
    """Of a replica set into a sharded cluster."""

    phase: Literal["sharding"] = field(default="sharding", kw_only=True)

    @property
    def stored(self) -> dict[str, str | None]:
        return {"converting": self.phase}


@dataclass(frozen=True)
class BalancerPause(Operation):
    # The balancer module's lasts until it is told otherwise, and a rollout's own ends with the rollout.
    phase: Literal["paused", "rollout"]

    @property
    def stored(self) -> dict[str, str | None]:
        return {"balancer": self.phase}


@dataclass(frozen=True)
class Adoption(Operation):
    phase: AdoptionPhase
    frozen: Json  # What must stay as it is for the way back.

    @property
    def stored(self) -> dict[str, str | None]:
        return {ADOPTION_KEY: json.dumps({"phase": self.phase, "frozen": self.frozen})}


_WAYS_OUT = {Activity.RECOVER, Activity.DESTROY, Activity.BACKUP}
_RECOVER_AGAIN = "A recovery of {} is unfinished. Run the recover playbook again."
_ADOPT_AGAIN = "The end of an adoption is unfinished. Run the adopt playbook with mongodb_adopt_step={}."
WAY_BACK_OPEN = (
    "{} would close the way back to the cluster's former owner. First run the adopt playbook with "
    "mongodb_adopt_step=finish, or back."
)
# By operation and phase: what may run beside it, and what the others are told. Beside any other, all may.
_MAY_RUN_BESIDE: dict[tuple[type[Operation], str], tuple[set[Activity], str]] = {
    (MajorityRecovery, "fencing"): (_WAYS_OUT, _RECOVER_AGAIN.format("a majority")),
    (CredentialsRecovery, "restart"): (_WAYS_OUT, _RECOVER_AGAIN.format("the credentials")),
    (CredentialsRecovery, "live"): (_WAYS_OUT, _RECOVER_AGAIN.format("the credentials")),
    (DataRestore, "replacing"): (
        set(Activity) - {Activity.BACKUP, Activity.COMMAND},
        "The last restore was not seen to finish, so the data may be partial. Restore again first.",
    ),
    **dict.fromkeys(
        ((DataRestore, "finishing"), (PartRestore, "copying")),
        (set(Activity) - {Activity.COMMAND}, "The last restore was not seen to finish. Restore again first."),
    ),
    **dict.fromkeys(
        ((Adoption, "saving"), (Adoption, "taking"), (Adoption, "returning")),
        ({Activity.ADOPT}, "An adoption is under way. Run the adopt playbook, with mongodb_adopt_step=take or back."),
    ),
    (Adoption, "taken"): (
        {Activity.ADOPT, Activity.DEPLOY, Activity.RESTART, Activity.BACKUP, Activity.COMMAND},
        WAY_BACK_OPEN.format("This"),
    ),
    (Conversion, "sharding"): (
        {Activity.DEPLOY, Activity.RESTART, Activity.RECOVER, Activity.DESTROY},
        "The replica set is halfway to being sharded. Run the deploy playbook first.",
    ),
    (Adoption, "releasing"): ({Activity.ADOPT}, _ADOPT_AGAIN.format("back")),
    (Adoption, "finishing"): ({Activity.ADOPT}, _ADOPT_AGAIN.format("finish")),
}


def require_may_run(activity: Activity, unfinished: Iterable[Operation]) -> None:
    for operation in unfinished:
        allowed, refusal = _MAY_RUN_BESIDE.get((type(operation), operation.phase), (set(Activity), ""))
        if activity not in allowed:
            raise Refusal(refusal)


def operations_in(data: Json) -> Iterator[Operation]:
    for key, value in data.items():
        if key.startswith("fencing."):
            yield MajorityRecovery(key.removeprefix("fencing."), Fence.of(value.split()))
    if "recovering" in data or "recovered" in data:
        yield CredentialsRecovery(data.get("recovering", "passwords"))
    if noted := data.get("restore") or data.get("restore-finishing"):
        request, job, backup = noted.split()
        way_back, users = data.get("restore-way-back", ""), data.get("restore-users", "")
        yield DataRestore("replacing" if "restore" in data else "finishing", request, job, backup, way_back, users)
    if part := json.loads(data.get("restore-part", "{}")):
        yield PartRestore(tuple(part["namespaces"]), part["way_back"], part["backup"], part["place"])
    if "volumes-moving" in data:
        yield VolumeMove(tuple(data["volumes-moving"].split()))
    if "converting" in data:
        yield Conversion()
    if ADOPTION_KEY in data:
        yield Adoption(**json.loads(data[ADOPTION_KEY]))
    if "overlap-until" in data:
        yield PasswordOverlap(data["overlap-until"], tuple(json.loads(data["overlap-users"])))
    for kind, key in (
        (TlsMove, "tls-mode-next"),
        (ExporterRestart, "exporters"),
        (EncryptionChange, "encryption-turning"),
        (BalancerPause, "balancer"),
    ):
        if key in data:
            yield kind(data[key])
