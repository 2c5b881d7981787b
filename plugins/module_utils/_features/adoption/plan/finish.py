"""Plans closing the way back."""

from __future__ import annotations

from ...._base.data import annotation, name_of
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects, matches, title
from ...._model.kubernetes.usage import config_maps_in_use
from ...._model.record import read_record
from ...._model.steps import Step
from ...volumes.plan.recreation import Recreate, with_templates
from . import helm
from .back import spare_revisions
from .former import Former
from .owners import HELM_RELEASE, pods_of
from .steps import Withdraw

_DELETE_AGAIN = "Stop its operator, remove its finalizers, delete it with --cascade=orphan, and deploy."


def missing_statefulsets(objects: Objects, cluster: Cluster) -> list[str]:
    wanted = {group.statefulset for component in cluster.present for group in component.groups}
    return sorted(wanted - objects.owned_by_name("StatefulSet", cluster.name).keys())


def check_finish(objects: Objects, cluster: Cluster, former: Former | None) -> None:
    """It asks for no more than one member that serves, since only a finished cluster can be recovered."""
    statefulsets, record = objects.owned("StatefulSet", cluster.name), read_record(objects, cluster)
    behind = [f"StatefulSet {name}" for name in missing_statefulsets(objects, cluster)]
    behind += [title(live) for live in statefulsets if pods.former(live["spec"]["template"])]
    behind += [title(pod) for live in statefulsets for pod in pods_of(objects, live) if pods.former(pod)]
    if behind:
        raise Refusal(f"{behind[0]} is not ours yet. First run the adopt playbook with mongodb_adopt_step=take.")
    for component in cluster.present:
        serves = any(map(pods.is_ready, pods.component_pods(objects, cluster, component).values()))
        if not serves or (component.is_replset and not record.set_id(component)):
            raise Refusal(f"No pod of {component.service} serves. Mend that with deploy, or hand the cluster back.")
    if former and (resource := former.resource):
        if objects.get(resource["kind"], name_of(resource)):
            raise Refusal(f"{title(resource)} has been created again. {_DELETE_AGAIN}")
        if helm.would_recreate(objects, former.release, cluster.name):
            raise Refusal(
                f"The next upgrade of Helm release {former.release} would create {title(resource)} again. Uninstall "
                "the release, or upgrade it without the database. Neither touches the cluster."
            )


def plan_leftovers(objects: Objects, cluster: Cluster, former: Former) -> list[Step]:
    """Secrets and claims stay, since clients may read the first, and only the user knows what the second are worth."""
    steps: list[Step] = []
    for ours in objects.owned("StatefulSet", cluster.name):
        templates = ours["spec"].get("volumeClaimTemplates", [])
        needed = [one for one in templates if name_of(one) == cluster.layout.claim_template]
        if needed != templates:
            text = f"recreate {title(ours)} without its spare claim templates, keeping its pods"
            steps.append(Recreate(text, ours, with_templates(ours, needed)))
    used = config_maps_in_use(objects)
    theirs = former.owned("ConfigMap")
    for name in sorted({name for kind, name, _optional in former.needs if kind == "ConfigMap"} | theirs):
        live = objects.get("ConfigMap", name)
        made_by_them = name in theirs or (former.release and annotation(live, HELM_RELEASE) == former.release)
        if live and made_by_them and name not in used and not meta.is_owned(live, cluster.name):
            steps.append(Withdraw(f"delete {title(live)}: only the former pods used it", live, irreversible=True))
    for workload in (one for one in former.workloads if one["kind"] == "StatefulSet"):
        steps += spare_revisions(objects, workload)
    return steps + helm.plan_return(objects, former.release, cluster.name, for_good=True)


def left_to_the_user(objects: Objects, cluster: Cluster, former: Former) -> list[str]:
    names = {("Secret", name) for name in former.owned("Secret")}
    names |= {(kind, name) for kind, name, _optional in former.needs if kind == "Secret"}
    for workload in former.workloads:
        for template in workload["spec"].get("volumeClaimTemplates", []):
            stem = f"{name_of(template)}-{name_of(workload)}"
            names |= {("PersistentVolumeClaim", name) for name in objects.numbered("PersistentVolumeClaim", stem)}
    key = cluster.encryption and cluster.encryption.secret
    in_use = (cluster.tls.secret_name, cluster.tls.cluster_secret_name, key)
    found = (objects.get(kind, name) for kind, name in sorted(names) if name not in in_use)
    return [title(live) for live in found if live and not matches(live, meta.owner_labels(cluster.name))]
