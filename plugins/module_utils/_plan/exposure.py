"""Plans the Services that lead to members and routers from outside."""

from __future__ import annotations

from collections.abc import Collection

from .._data import label, name_of
from .._manifests import meta
from .._manifests.exposure import exposing_service
from .._spec.model import Cluster, Unit
from .objects import Objects, ensure, remove
from .steps import Step


def plan_exposure(objects: Objects, cluster: Cluster, units: Collection[Unit]) -> list[Step]:
    wanted = [exposing_service(cluster, unit, exposure) for unit in units for exposure in unit.exposures]
    return [step for service in wanted for step in ensure(objects, cluster.name, service)]


def plan_concealment(objects: Objects, cluster: Cluster, foreseen: Collection[Unit]) -> list[Step]:
    """A member that is to leave keeps its Service for as long as it runs, since it may be the primary."""
    wanted = {exposure.service for unit in cluster.present for exposure in unit.exposures}
    staying = {pod for unit in cluster.present for pod in unit.seats}
    settled = {unit.name for unit in foreseen}
    untouched = {"", *(unit.name for unit in cluster.present if unit.part not in cluster.limits.only)}
    return [
        step
        for live in objects.owned("Service", cluster.name)
        if label(live, meta.EXPOSES) not in untouched and (name := name_of(live)) not in wanted
        if name in staying or label(live, meta.EXPOSES) in settled or objects.get("Pod", name) is None
        for step in remove(live, "it is no longer exposed")
    ]
