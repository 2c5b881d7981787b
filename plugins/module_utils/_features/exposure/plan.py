"""Plans the Services that lead to members and routers from outside."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.data import Json, label, name_of
from ..._base.errors import InputError
from ..._model.cluster import Cluster
from ..._model.component import Component
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, ensure, remove
from ..._model.reports import hosts_in
from ..._model.steps import Step
from .manifests import exposing_service


def plan_exposure(objects: Objects, cluster: Cluster, components: Collection[Component]) -> list[Step]:
    wanted = [
        exposing_service(cluster, component, exposure) for component in components for exposure in component.exposures
    ]
    return [step for service in wanted for step in ensure(objects, cluster.name, service)]


def require_ways_kept(objects: Objects, component: Component, config: Json | None) -> None:
    """All Services change at once, and members that no longer reach each other could not take a new config."""
    wanted = {exposure.pod: exposure for exposure in component.exposures}
    for address in hosts_in(config):
        pod = component.once_advertised.get(address, "")
        if pod not in component.configs or not (live := objects.get("Service", pod)):
            continue
        new, node_port = wanted.get(pod), live["spec"]["ports"][0].get("nodePort")
        if not new or new.options["type"] != live["spec"]["type"] or new.node_port not in (None, node_port):
            raise InputError(
                f"{component.groups[0].path}.expose",
                f"the other members reach {pod} at {address}, so its Service must keep its type and port. "
                "First remove only host and advertise, and deploy.",
            )


def plan_unexposed(objects: Objects, cluster: Cluster, foreseen: Collection[Component]) -> list[Step]:
    """A member that is to leave keeps its Service for as long as it runs, since it may be the primary."""
    wanted = {exposure.service for component in cluster.present for exposure in component.exposures}
    staying = {pod for component in cluster.present for pod in component.configs}
    settled = {component.name for component in foreseen}
    untouched = {"", *(component.name for component in cluster.present if component.part not in cluster.limits.only)}
    return [
        step
        for live in objects.owned("Service", cluster.name)
        if label(live, meta.EXPOSES) not in untouched and (name := name_of(live)) not in wanted
        if name in staying or label(live, meta.EXPOSES) in settled or objects.get("Pod", name) is None
        for step in remove(live, "it is no longer exposed")
    ]
