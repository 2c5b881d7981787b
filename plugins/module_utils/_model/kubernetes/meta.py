"""The labels and annotations by which objects are found and recognised."""

from __future__ import annotations

from ..._base.data import MANAGER, Json, dig, label
from ..cluster import Cluster
from ..component import Component, Group

MANAGED_BY = "app.kubernetes.io/managed-by"
INSTANCE = "app.kubernetes.io/instance"
COMPONENT = "app.kubernetes.io/component"
REPLSET = "app.kubernetes.io/replset"
PART_OF = "app.kubernetes.io/part-of"
HOOK = f"{MANAGER}/hook"
FILES_OF = f"{MANAGER}/files-of"
TASK = f"{MANAGER}/task"
REVISION_OF = f"{MANAGER}/revision-of"
REVISION = f"{MANAGER}/revision"
EXPOSES = f"{MANAGER}/exposes"
SAVED = f"{MANAGER}/saved-statefulset"

APPLIED = f"{MANAGER}/applied"
TEMPLATE = f"{MANAGER}/template"
ASPECTS = f"{MANAGER}/aspects"
GENERATION = f"{MANAGER}/generation"
CLUSTER_AUTH_MODE = f"{MANAGER}/cluster-auth-mode"
CLIENT_CERTIFICATES = f"{MANAGER}/client-certificates"
SET_ID = f"{MANAGER}/replica-set-id"
CHANGED_AT = f"{MANAGER}/changed-at"
SECRETS = f"{MANAGER}/secrets"
NUDGED = f"{MANAGER}/nudged"
MAINTENANCE = f"{MANAGER}/maintenance"
FORMER = f"{MANAGER}/former"

API_VERSIONS = {
    "Certificate": "cert-manager.io/v1",
    "CertificateRequest": "cert-manager.io/v1",
    "ConfigMap": "v1",
    "ControllerRevision": "apps/v1",
    "CronJob": "batch/v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "Event": "v1",
    "Job": "batch/v1",
    "Lease": "coordination.k8s.io/v1",
    "LimitRange": "v1",
    "MongoDBCommunity": "mongodbcommunity.mongodb.com/v1",
    "Namespace": "v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "Node": "v1",
    "PerconaServerMongoDB": "psmdb.percona.com/v1",
    "PersistentVolumeClaim": "v1",
    "Pod": "v1",
    "PodDisruptionBudget": "policy/v1",
    "PodMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
    "ResourceQuota": "v1",
    "Secret": "v1",
    "Service": "v1",
    "ServiceAccount": "v1",
    "StatefulSet": "apps/v1",
    "StorageClass": "storage.k8s.io/v1",
}


def owner_labels(owner: str) -> dict[str, str]:
    return {MANAGED_BY: MANAGER, INSTANCE: owner}


def is_owned(live: Json, owner: str) -> bool:
    controlled = any(ref.get("controller") for ref in dig(live, "metadata", "ownerReferences", default=[]))
    return not controlled and all(label(live, key) == value for key, value in owner_labels(owner).items())


def kinds_selector(cluster: Cluster, *kinds: str) -> Json:
    among = {"key": COMPONENT, "operator": "In", "values": list(map(str, kinds))}
    return {"matchLabels": owner_labels(cluster.name), "matchExpressions": [among]}


def component_selector(cluster: Cluster, component: Component) -> dict[str, str]:
    return owner_labels(cluster.name) | ({REPLSET: component.name} if component.is_replset else {COMPONENT: "mongos"})


def group_selector(cluster: Cluster, component: Component, group: Group) -> dict[str, str]:
    return component_selector(cluster, component) | {COMPONENT: str(group.kind)}


def cluster_labels(cluster: Cluster) -> dict[str, str]:
    recommended = {"app.kubernetes.io/name": "mongodb", PART_OF: cluster.name}
    return cluster.labels | recommended | owner_labels(cluster.name)


def claim_labels(cluster: Cluster) -> dict[str, str]:
    """None of the user's, since a claim template cannot change."""
    return {key: value for key, value in cluster_labels(cluster).items() if key not in cluster.labels}


def backup_labels(cluster: Cluster) -> dict[str, str]:
    return cluster_labels(cluster) | {COMPONENT: "backup"}


def resource(kind: str, name: str, labels: dict[str, str], **body: object) -> Json:
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": {"name": name, "labels": labels}, **body}
