"""The rollouts of the whole cluster that follow a deploy's own: those to x509 and back, and the end of encryption."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.data import counted, name_of
from ..._base.errors import Refusal
from ..._features.encryption.plan.refills import forecast_refills, plan_change_end
from ..._features.statefulsets.plan import plan_workloads
from ..._features.tls.plan.auth_mode import modes_ahead
from ..._model.cluster import Cluster
from ..._model.component import Component
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import component_statefulsets
from ..._model.record import read_record
from ..._model.reports import Reports
from ..._model.rights import on
from ..._model.steps import Expected, Step, Write, stepping_down
from ..manifests.group import config_maps
from .generations import unchanged_statefulsets, workload


def forecast_auth_modes(cluster: Cluster) -> list[Step]:
    return [
        _rollout(cluster.having(cluster_auth_mode=mode), cluster.present, f"move the members' login to {mode}")
        for mode in modes_ahead(cluster)
    ]


def forecast_encryption(objects: Objects, cluster: Cluster, reports: dict[str, Reports]) -> list[Step]:
    record = read_record(objects, cluster)
    steps = forecast_refills(objects, cluster, reports) + plan_change_end(record)
    if cluster.existing.encryption and not cluster.encryption:
        steps.append(_rollout(cluster.having(encryption=None), cluster.replsets, "take the key from the members"))
    return steps


def _rollout(cluster: Cluster, components: Sequence[Component], text: str) -> Step:
    """As one step, since its own rest on those of the rollout before it."""
    writes: list[Write] = []
    for component in components:
        writes.append(stepping_down(component.name))
        for group in component.groups:
            writes += [on("ConfigMap", "create", files["name"])[0] for files in config_maps(cluster, component, group)]
            writes += on("StatefulSet", "patch", group.statefulset)
            writes += [on("Pod", "delete", pod)[0] for pod in group.pods]
    restarts = sum(group.size for component in components for group in component.groups)
    elections = sum(len(component.groups[0].pods) > 1 for component in components if component.is_replset)
    return Expected(f"{text}: restart {counted(restarts, 'server')}", writes, restarts=restarts, elections=elections)


def plan_templates(objects: Objects, cluster: Cluster, components: Sequence[Component]) -> list[Step]:
    wanted = [workload(objects, cluster, component, group) for component in components for group in component.groups]
    return plan_workloads(objects, cluster.name, wanted) if wanted else []


def require_rolled_out(objects: Objects, cluster: Cluster) -> None:
    """Such a rollout must bring no other change with it, and leave no server behind."""
    removed, unchanged = (
        read_record(objects, cluster).removed,
        unchanged_statefulsets(objects, cluster, cluster.present),
    )
    names = {group.statefulset for component in cluster.present for group in component.groups}
    for component in (one for one in cluster.components if one.name not in removed):
        names |= {
            name_of(live)
            for live in component_statefulsets(objects, cluster, component).values()
            if live["spec"]["replicas"]
        }
    if behind := sorted(names - set(unchanged)):
        raise Refusal(f"StatefulSet {behind[0]} is not as the inventory says. Run deploy, with every part.")
