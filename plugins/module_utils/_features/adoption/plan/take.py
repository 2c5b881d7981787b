"""Plans making a former owner's objects ours. Every step follows from what was saved and what is there now."""

from __future__ import annotations

from ...._base.data import MANAGER, Json, dig, name_of
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects, title
from ...._model.steps import Apply, Step
from . import helm
from .former import Former
from .owners import HELM_MARKS, pods_of
from .sequence import Sequence
from .steps import AlignPods, Amend, Withdraw, amend


def plan_take(objects: Objects, cluster: Cluster, former: Former) -> Sequence:
    plan = Sequence(objects)
    plan.add(helm.plan_removal(objects, former.release, cluster.name, former.titles))
    if resource := former.resource and plan.live(former.resource):
        plan.add(_without_finalizers(resource))
        plan.add([Withdraw(f"delete {title(resource)}, keeping all that it owns", resource, "Orphan")])
    if not former.is_standalone:
        # From here on no pod is made, so none can miss its labels.
        for live in filter(None, [plan.theirs(workload, cluster) for workload in former.workloads]):
            plan.add([Withdraw(f"delete {title(live)}, keeping its pods and claims", live, "Orphan")])
    for workload, pod in plan.pods(former):
        plan.add(amend(pod, "copy the labels that will change", former.copies(workload)))
    governing = {bridge["spec"]["serviceName"] for bridge in former.bridges.values()}
    for saved in former.selecting:
        marks = dict.fromkeys(HELM_MARKS) if saved["kind"] == "Service" else {}
        plan.add(amend(plan.live(saved), "select by the copies", None, marks, former.moved(saved)))
        if saved["kind"] == "Service" and name_of(saved) in governing and _is_headless(saved):
            plan.add(_disowned(plan.live(saved)))
            plan.add(amend(plan.live(saved), "it is ours", meta.cluster_labels(cluster)))
    for saved in former.claims:
        plan.add(amend(plan.live(saved), "it is ours", _claim_labels(cluster, saved)))
    for live in filter(None, [plan.theirs(budget, cluster) for budget in former.budgets]):
        plan.add([Withdraw(f"delete {title(live)}: a pod can have only one budget", live)])
    for workload, pod in [] if former.is_standalone else plan.pods(former):
        metadata = former.bridges[name_of(workload)]["spec"]["template"]["metadata"]
        ours = {key: value for key, value in metadata["annotations"].items() if key.startswith(MANAGER)}
        plan.add(amend(pod, "it is ours", metadata["labels"], ours))
    for name, bridge in former.bridges.items():
        if plan.live(bridge) is None:
            plan.add([Apply(f"create {title(bridge)}, with the template that its pods have", bridge, None)])
        latest = dig(plan.live(bridge), "status", "updateRevision")
        if any(pods.revision(pod) != latest for pod in pods_of(plan.objects, bridge)):
            plan.add([AlignPods(f"tell {title(bridge)} that its pods are up to date", name)])
    return plan


def plan_stop(objects: Objects, cluster: Cluster, former: Former) -> Sequence:
    """For a standalone, whose one pod must go before ours can open its data."""
    plan, (workload,) = Sequence(objects), former.workloads
    running = pods_of(objects, workload)
    if live := plan.theirs(workload, cluster):
        # A StatefulSet may own its claims.
        propagation = "Orphan" if live["kind"] == "StatefulSet" else "Background"
        plan.add([Withdraw(f"delete {title(live)}, keeping its claim", live, propagation)])
    for pod in running:
        plan.add([Withdraw(f"stop {name_of(pod)}: clients wait from here on", pod, restarts=1, elections=1)])
    return plan


def _is_headless(service: Json) -> bool:
    return bool(service["spec"].get("clusterIP") == "None")


def _without_finalizers(resource: Json) -> list[Step]:
    """Percona's stop the pods and delete the claims. Kubernetes' own has yet to free the dependents."""
    kept = [name for name in resource["metadata"].get("finalizers", []) if name == "orphan"]
    if kept == resource["metadata"].get("finalizers", []):
        return []
    text = f"remove the finalizers of {title(resource)}"
    return [Amend(text, resource["kind"], name_of(resource), {"metadata": {"finalizers": kept}})]


def _disowned(live: Json | None) -> list[Step]:
    if not (live and dig(live, "metadata", "ownerReferences")):
        return []
    return [
        Amend(
            f"update {title(live)}: it has no owner",
            live["kind"],
            name_of(live),
            {"metadata": {"ownerReferences": None}},
        )
    ]


def _claim_labels(cluster: Cluster, claim: Json) -> dict[str, str]:
    """As our StatefulSet would have made it. Percona's finalizer finds claims by their labels."""
    for component in cluster.replsets:
        for group in component.groups:
            if name_of(claim) in map(cluster.layout.claim_name, group.pods):
                return meta.claim_labels(cluster) | meta.group_selector(cluster, component, group)
    return meta.claim_labels(cluster)
