"""The Job through which a run looks at a replica set before any member of ours exists."""

from __future__ import annotations

from ..._base.data import Json, without_nulls
from ..._model.cluster import Cluster
from ..._model.kubernetes import meta
from ..._model.kubernetes.container import container, pod_security
from ..members.manifests.scripts import FIT_ALLOCATOR

SCOUT_CONTAINER = "mongod"
_WAIT = "trap exit TERM\nsleep 900 &\nwait\n"
VERSION = FIT_ALLOCATOR + 'fit_allocator "$(</proc/sys/kernel/osrelease)" mongod\nmongod --version\n'


def scout_name(cluster: Cluster) -> str:
    return f"{cluster.name[:40].rstrip('-')}-join"


def scout_job(cluster: Cluster) -> Json:
    """Its pod stands where a member will, and only waits."""
    options = cluster.home.groups[0].pod
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "serviceAccountName": options.get("service_account_name"),
        "imagePullSecrets": [{"name": name} for name in cluster.image_pull_secrets],
        "securityContext": pod_security(options),
        "nodeSelector": options.get("node_selector"),
        "tolerations": options.get("tolerations"),
        "hostAliases": options.get("host_aliases"),
        "containers": [container(SCOUT_CONTAINER, cluster.image, ["bash", "-c", _WAIT], {}, options)],
    }
    labels = meta.cluster_labels(cluster) | {meta.TASK: "join"}
    template = {"metadata": {"labels": options.get("labels", {}) | labels}, "spec": without_nulls(pod)}
    spec = {"backoffLimit": 0, "ttlSecondsAfterFinished": 60, "template": template}
    return meta.resource("Job", scout_name(cluster), labels, spec=spec)
