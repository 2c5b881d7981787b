"""A Job whose pod runs as a member would, and where one would."""

from __future__ import annotations

from ...._base.data import Json, without_nulls
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.container import container, pod_security

JOB_CONTAINER = "mongod"


def member_job(cluster: Cluster, name: str, task: str, arguments: list[str], more: Json, mounts: list[Json]) -> Json:
    """`arguments` are those of `bash -c`, and `more` goes into the pod's spec."""
    options = cluster.home.groups[0].pod
    made = container(JOB_CONTAINER, cluster.image, ["bash", "-c", *arguments], {}, options) | {"volumeMounts": mounts}
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "serviceAccountName": options.get("service_account_name"),
        "imagePullSecrets": [{"name": secret} for secret in cluster.image_pull_secrets],
        "securityContext": pod_security(options),
        "nodeSelector": options.get("node_selector"),
        "tolerations": options.get("tolerations"),
        "containers": [made],
        **more,
    }
    labels = meta.cluster_labels(cluster) | {meta.TASK: task}
    spec = {"backoffLimit": 0, "template": {"metadata": {"labels": labels}, "spec": without_nulls(pod)}}
    return meta.resource("Job", cluster.job_name(name), labels, spec=spec)
