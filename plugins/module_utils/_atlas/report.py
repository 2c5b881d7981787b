"""What the module returns about a deployment."""

from __future__ import annotations

from .._base.data import Json, dig
from .._base.errors import Failure, InputError
from .._model.steps import Step
from .calls import Call, Part
from .fields import snake_case
from .model import Deployment, Observed
from .record import NewerRecord

_STRINGS = ("standard", "standardSrv", "private", "privateSrv", "privateEndpoint")


def describe(spec: Deployment, seen: Observed, pending: list[Step]) -> Json:
    """`pending` is what has still to be done."""
    live = seen.cluster or {}
    obstacle = pending[0].text if pending else ""
    reason = "Pending" if pending and not seen.busy else "Paused" if seen.paused else seen.state.capitalize()
    conditions = [
        _condition("Ready", not pending, reason, obstacle),
        _condition("DeploymentReady", seen.state == "IDLE" and not seen.paused and not pending, reason, obstacle),
        _condition("ValidationSucceeded", True),
        _condition("ResourceVersionIsValid", True),
    ]
    for kind, part, asked in (
        ("CustomZoneMappingReady", Part.ZONE_MAPPING, spec.zone_mapping),
        ("ManagedNamespacesReady", Part.MANAGED_NAMESPACES, spec.managed_namespaces),
    ):
        left = [step.text for step in pending if isinstance(step, Call) and step.part is part]
        if asked is not None and not spec.absent:
            conditions.append(_condition(kind, not left, "Pending" if left else "", "; ".join(left)))
    return {
        "state": seen.state,
        "paused": seen.paused,
        "tier": seen.tier and seen.tier.lower(),
        "mongodb_version": live.get("mongoDBVersion"),
        "replica_sets": [_replica_set(shard) for shard in live.get("replicationSpecs", [])],
        "connection_strings": {
            snake_case(key): value for key in _STRINGS if (value := dig(live, "connectionStrings", key))
        },
        "conditions": conditions,
    }


def failed_conditions(failure: Failure) -> list[Json]:
    kinds = {InputError: "ValidationSucceeded", NewerRecord: "ResourceVersionIsValid"}
    kind = kinds.get(type(failure), "DeploymentReady")
    return [_condition(name, False, "Failed", str(failure)) for name in ("Ready", kind)]


def _condition(kind: str, holds: bool, reason: str = "", message: str = "") -> Json:
    return {"type": kind, "status": str(holds), "reason": reason, "message": message}


def _replica_set(shard: Json) -> Json:
    sizes = (dig(region, "electableSpecs", "instanceSize") for region in shard["regionConfigs"])
    return {
        "id": shard.get("id"),
        "zone_name": shard.get("zoneName"),
        "instance_size": next(filter(None, sizes), None),
        "regions": [region["regionName"] for region in shard["regionConfigs"]],
    }
