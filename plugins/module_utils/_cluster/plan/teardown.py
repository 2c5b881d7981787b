"""Plans stopping a cluster, and removing it."""

from __future__ import annotations

from ..._base.data import Json, label, name_of
from ..._base.errors import InputError, Refusal
from ..._features.backups.plan.backups import plan_suspension
from ..._features.encryption.plan.key import require_key_kept
from ..._features.encryption.spec import generated_key
from ..._features.monitoring.plan.prometheus import live_objects
from ..._features.network_policy.plan import live_policies
from ..._features.revisions.plan import live_deployments
from ..._model.cluster import Cluster
from ..._model.component import Part
from ..._model.history import history_name
from ..._model.kubernetes import meta
from ..._model.kubernetes.claims import claims_of
from ..._model.kubernetes.objects import Objects, remove
from ..._model.kubernetes.pods import component_pods, component_statefulsets, losing_claims, runs_image
from ..._model.record import read_record
from ..._model.spec import STANDING_USERS
from ..._model.steps import Scale, Step, Wait

# Those that would start something again come first.
_KINDS = ("CronJob", "Job", "Deployment", "StatefulSet", "PodDisruptionBudget", "Service", "ConfigMap")
_NAMED = ("Certificate", "ServiceAccount")


def plan_stop(objects: Objects, cluster: Cluster, keeps_data: bool = True) -> list[Step]:
    """Routers, then shards, then the config servers that both depend on."""
    if keeps_data and (going := [pod for one in cluster.replsets for pod in losing_claims(objects, cluster, one)]):
        raise Refusal(
            f"The claims of {', '.join(going)} are being deleted, so stopping those pods would lose their data. "
            f"First run the resync playbook with mongodb_members={','.join(going)}."
        )
    steps = plan_suspension(objects, cluster)
    for part in (Part.MONGOS, Part.REPLSETS, Part.CONFIG_SERVER):
        components = [component for component in cluster.components if component.part is part]
        for component in components:
            for name, live in component_statefulsets(objects, cluster, component).items():
                if count := live["spec"]["replicas"]:
                    steps.append(Scale(f"stop {name}", name, 0, restarts=count, disturbs_backups=True))
        if pods := tuple(pod for component in components for pod in component_pods(objects, cluster, component)):
            steps.append(Wait(f"wait for {', '.join(pods)} to stop", pods))
    return steps


def check_start(objects: Objects, cluster: Cluster) -> None:
    """All members of a stopped cluster start at once, so none could try a new image for the others."""
    home = component_statefulsets(objects, cluster, cluster.home).get(cluster.home.groups[0].statefulset)
    if home and home["spec"]["replicas"] == 0 and not runs_image(home["spec"]["template"], cluster.image):
        image = home["spec"]["template"]["spec"]["containers"][0]["image"]
        raise InputError("mongodb_image", f"the cluster was stopped with {image}. Start it with that, then change it.")


def plan_destroy(objects: Objects, cluster: Cluster, volumes: bool) -> list[Step]:
    def ours(live: Json | None) -> bool:
        """Not what the general modules made for the same owner."""
        return bool(live and meta.is_owned(live, cluster.name) and label(live, meta.PART_OF))

    if not volumes:
        require_key_kept(objects, cluster)
    doomed = companions(objects, cluster)
    if volumes:
        claims = objects.owned("PersistentVolumeClaim", cluster.name)
        stem, named = f"{cluster.layout.claim_template}-", cluster.layout.claims.values()
        doomed += [claim for claim in claims if name_of(claim).startswith(stem) or name_of(claim) in named]
    # Without these, a volume that stays could not be opened again.
    if volumes and all(
        ours(claim) for component in cluster.components for claim in claims_of(objects, component).values()
    ):
        doomed += [objects.get("Secret", name) for name in secret_names(objects, cluster)]
        doomed.append(objects.get("ConfigMap", cluster.record))
    return plan_stop(objects, cluster, keeps_data=not volumes) + [
        step
        for live in doomed
        if live and ours(live)
        for step in remove(
            live, "the cluster is destroyed", irreversible=live["kind"] in ("PersistentVolumeClaim", "Secret")
        )
    ]


def plan_stray_history(objects: Objects, cluster: Cluster) -> list[Step]:
    """A run that was killed just after it deleted the record has left it behind."""
    live = objects.get("ConfigMap", history_name(cluster.name))
    is_gone = not objects.get("ConfigMap", cluster.record) and not objects.owned("StatefulSet", cluster.name)
    if live and meta.is_owned(live, cluster.name) and is_gone:
        return [*remove(live, "its cluster is gone")]
    return []


def companions(objects: Objects, cluster: Cluster) -> list[Json | None]:
    """All but its claims, its Secrets, its record, and its history, which a run deletes once the record is gone."""
    kept = (cluster.record, history_name(cluster.name))
    found = [live for kind in _KINDS for live in objects.owned(kind, cluster.name) if name_of(live) not in kept]
    accounts = [objects.get("ServiceAccount", name_of(live)) for live in live_deployments(objects, cluster.name)]
    named = [objects.get_if_allowed(kind, cluster.plain_name) for kind in _NAMED]
    return [*accounts, *found, *live_objects(objects, cluster), *live_policies(objects, cluster), *named]


def secret_names(objects: Objects, cluster: Cluster) -> list[str]:
    connections = [
        *read_record(objects, cluster).user_secrets,
        *(user.secret for user in cluster.users),
        *map(cluster.connection_secret, STANDING_USERS),
    ]
    certificates = [cluster.tls_copy, cluster.tls_generated, *cluster.tls_adopted, cluster.ca_secret]
    others = [cluster.manager_secret, cluster.backup_secret, *read_record(objects, cluster).password_secrets]
    keys = [generated_key(cluster.name).secret, cluster.keyfile_secret]
    return list(dict.fromkeys([*connections, *others, *certificates, *keys]))
