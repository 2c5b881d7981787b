"""Plans the replacement of a cluster's claims that never had a volume, and so hold nothing."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._base.data import Json, annotation, dig, is_terminating, label, name_of
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import class_of, requested
from ...._model.kubernetes.classes import default_class
from ...._model.kubernetes.objects import Objects
from ...._model.steps import Step, Write

# A claim with one of these has a volume, or is waiting for data that somebody has chosen.
_SOURCES = ("volumeName", "dataSource", "dataSourceRef", "selector")


@dataclass(frozen=True)
class DropClaim(Step):
    claim: Json = field(compare=False)
    pod: Json | None = field(compare=False)  # The one that waits for it, whose StatefulSet then makes both anew.

    @property
    def writes(self) -> list[Write]:
        return [Write("delete", live["kind"], name_of(live)) for live in (self.claim, self.pod) if live]


def is_clusters(live: Json, owner: str | None) -> bool:
    """As against what the general modules made for the same owner."""
    return bool(owner and meta.is_owned(live, owner) and label(live, meta.PART_OF))


def is_replaceable(claim: Json, owner: str | None) -> bool:
    pending = dig(claim, "status", "phase") == "Pending" and not any(claim["spec"].get(key) for key in _SOURCES)
    # One with a replica set's ID had a volume once, and has been restored without it.
    return pending and is_clusters(claim, owner) and not annotation(claim, meta.SET_ID)


def plan_replacement(objects: Objects, claim: Json, wanted: Json, pod: Json | None = None) -> list[Step]:
    """For a replaceable claim, if it does not ask for what the claim or template `wanted` does."""
    modes = wanted["spec"].get("accessModes")
    fits = (
        requested(claim) == requested(wanted)
        and class_of(claim) == (class_of(wanted) or default_class(objects) or class_of(claim))
        and modes in (None, claim["spec"].get("accessModes"))
    )
    if fits and not is_terminating(claim):
        return []
    return [DropClaim(f"replace claim {name_of(claim)}, which never had a volume", claim, pod)]
