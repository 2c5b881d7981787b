"""Plans handing a cluster back to its former owner."""

from __future__ import annotations

from collections.abc import Collection

from ...._base.data import MANAGER, Json, annotation, dig, name_of
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects, matches, title
from ...._model.rights import on
from ...._model.steps import Expected, Step
from . import helm
from .former import Former
from .labels import labels_of, selects
from .owners import HELM_MARKS, reference_to
from .sequence import Sequence
from .steps import Amend, PutBack, PutTemplate, Reown, Withdraw, amend

_SERVICE_FIELDS = ("selector", "ports", "publishNotReadyAddresses")


def check_way_back(objects: Objects, former: Former) -> None:
    missing = [f"{kind} {name}" for kind, name, optional in former.needs if not (optional or objects.get(kind, name))]
    if former.resource and not objects.serves(former.resource["kind"]):
        missing.append(f"the definition of {former.resource['kind']}")
    if missing:
        raise Refusal(f"The former owner needs what is no longer there: {', '.join(missing)}. Put that back first.")


def plan_former_templates(objects: Objects, former: Former, names: Collection[str]) -> list[Step]:
    return [
        PutTemplate(f"give {title(bridge)} its former template", name, bridge["spec"]["template"])
        for name, bridge in former.bridges.items()
        if name in names and not pods.former(dig(objects.get("StatefulSet", name), "spec", "template"))
    ]


def forecast_restarts(objects: Objects, cluster: Cluster, former: Former) -> list[Step]:
    """As one step for each component, since they rest on the templates being put back."""
    steps: list[Step] = []
    for component in cluster.present:
        ours = [name for name, pod in pods.component_pods(objects, cluster, component).items() if not pods.former(pod)]
        order = "clients wait from here on" if former.is_standalone else "one at a time, and a primary last"
        text = f"{'stop' if former.is_standalone else 'restart'} {', '.join(sorted(ours))}: {order}"
        if ours:
            steps.append(Expected(text, on("Pod", "delete"), restarts=len(ours), elections=int(component.is_replset)))
    return [*steps, Expected("drop the users that the collection made for itself", [])]


def plan_release(objects: Objects, cluster: Cluster, former: Former) -> Sequence:
    """The reverse of `plan_take`, from wherever that stopped. No pod restarts."""
    plan = Sequence(objects)
    for live in objects.owned("StatefulSet", cluster.name):
        plan.add([Withdraw(f"delete {title(live)}, keeping its pods and claims", live, "Orphan")])
    # A standalone's pod is never relabelled, and ours may have its name.
    held = [pair for pair in plan.pods(former) if former.bridges and matches(pair[1], meta.owner_labels(cluster.name))]
    for saved in former.selecting if held else ():
        plan.add(amend(plan.live(saved), "select by the copies", spec=former.moved(saved)))
    for workload, pod in held:
        original = labels_of(workload["spec"]["template"])
        added = labels_of(former.bridges[name_of(workload)]["spec"]["template"]).keys() - former.copies(workload).keys()
        # Its StatefulSet would otherwise restart it.
        labels = dict.fromkeys(added) | original | {"controller-revision-hash": former.revisions[name_of(workload)]}
        plan.add(amend(pod, "it is theirs again", labels, _our_annotations(pod)))
    for saved in (*former.selecting, *former.claims):
        if found := plan.live(saved):
            plan.add(_as_saved(cluster, found, saved))
    for workload, pod in plan.pods(former):
        plan.add(amend(pod, "drop the copies of labels", dict.fromkeys(former.copies(workload))))
    for live in objects.owned("PodDisruptionBudget", cluster.name):
        plan.add([Withdraw(f"delete {title(live)}: it is ours", live)])
    remade = [*former.workloads, *former.budgets, *filter(None, [former.resource])]
    for saved in remade:
        if plan.live(saved) is None:
            plan.add([PutBack(f"create {title(saved)} as it was", saved)])
    made = {title(step.wanted) for step in plan.steps if isinstance(step, PutBack)}
    for saved in remade:
        plan.add(_reown(plan, former, saved, made))
    written = made | {f"{step.kind} {step.name}" for step in plan.steps if isinstance(step, Amend)}
    for saved in (*remade, *former.selecting, *former.claims):
        plan.add(_managers(plan.live(saved), saved, title(saved) in written))
    plan.add(helm.plan_return(objects, former.release, cluster.name))
    return plan


def _our_annotations(live: Json) -> dict[str, None]:
    return dict.fromkeys(
        key for key in dig(live, "metadata", "annotations", default={}) if key.startswith(f"{MANAGER}/")
    )


def _as_saved(cluster: Cluster, live: Json, saved: Json) -> list[Step]:
    """What others have added since stays."""
    ours = {*meta.cluster_labels(cluster), meta.COMPONENT, meta.REPLSET}
    labels = {key: labels_of(saved).get(key) for key in ours}
    marks = {key: annotation(saved, key) or None for key in HELM_MARKS}
    fields = _SERVICE_FIELDS if live["kind"] == "Service" else saved.get("spec", {})
    spec = {key: saved["spec"].get(key) for key in fields}
    return amend(live, "it is as it was", labels, marks | _our_annotations(live), spec)


def _managers(live: Json | None, saved: Json, written: bool) -> list[Step]:
    """Or the former owner's next server-side apply would conflict with us."""
    present = dig(live, "metadata", "managedFields", default=[])
    if not (written or any(one.get("manager") == MANAGER for one in present)):
        return []
    # An empty list would change nothing.
    patch = {"metadata": {"managedFields": saved["metadata"].get("managedFields", [{}])}}
    return [Amend(f"give the fields of {title(saved)} their former managers", saved["kind"], name_of(saved), patch)]


def _reown(plan: Sequence, former: Former, saved: Json, made: Collection[str]) -> list[Step]:
    """MongoDBCommunity's operator refuses a Secret that it does not own."""
    owner = plan.live(saved)

    def is_due(kind: str, name: str) -> bool:
        live = plan.objects.get(kind, name)
        return f"{kind} {name}" in made or bool(live and not (owner and reference_to(owner, live)))

    due = tuple((kind, name) for kind, name in former.dependents.get(title(saved), ()) if is_due(kind, name))
    return [Reown(f"give {title(saved)} its objects again", saved["kind"], name_of(saved), due)] if due else []


def spare_revisions(objects: Objects, statefulset: Json) -> list[Step]:
    """Those that a StatefulSet left behind as it was deleted."""
    return [
        Withdraw(f"delete {title(live)}: its StatefulSet has gone", live)
        for live in objects.select("ControllerRevision")
        if name_of(live).rpartition("-")[0] == name_of(statefulset) and not dig(live, "metadata", "ownerReferences")
        if selects(statefulset["spec"]["selector"], labels_of(live))
    ]
