"""The diagnose module. It needs no more of the inventory than a name, and no more of the cluster than its namespace."""

from __future__ import annotations

from ..._base import values
from ..._base.errors import Failure
from ..._base.task import Task
from ..._engine.executor import Bounds
from ..._engine.run import Run
from ..._features.diagnosis.run import Bundle
from ..._model.cluster import Cluster, no_such_cluster
from ..._model.spec import DEFAULT_NAMESPACE
from ..plan.live import live_cluster
from ..plan.teardown import secret_names
from ..spec.cluster import parse_cluster
from .status import status_of


def diagnose(task: Task) -> None:
    name = values.service_name(task.options["name"], "mongodb_name")
    namespace = values.dns_label(task.options["namespace"] or DEFAULT_NAMESPACE, "mongodb_namespace")
    run = Run(task, namespace, Bounds(name))
    bundle, cluster, live = Bundle(run, name), parse_cluster({"name": name, "namespace": namespace}), None
    if not any(bundle.objects.owned(kind, name) for kind in ("ConfigMap", "StatefulSet", "PersistentVolumeClaim")):
        raise no_such_cluster(name, namespace)
    with bundle.trying("the inventory, and so the Secrets that only it names were not looked for in the logs"):
        if not task.options["spec"]:
            raise Failure("Ansible cannot read the host's variables. The status playbook says why.")
        bundle.add("status.json", status_of(task))
        cluster = parse_cluster(task.options["spec"])
    named = [("Lease", cluster.lock), ("ServiceAccount", cluster.plain_name), *_secrets_of_the_inventory(cluster)]
    named += [("Certificate", cluster.plain_name)] * bool(cluster.tls.issuer)
    named += [("NetworkPolicy", cluster.plain_name)] * (cluster.network_policy is not None)
    with bundle.trying("the cluster's record, and so its users' Secrets may not have been looked for in the logs"):
        named += [("Secret", secret) for secret in secret_names(bundle.objects, cluster)]
        live = live_cluster(bundle.objects, name, namespace)
        named += [("Secret", secret) for secret in secret_names(bundle.objects, live or cluster)]
    bundle.add_objects(named)
    bundle.add_trail()
    bundle.add_logs(task.options["log_lines"])
    if live:
        bundle.add_servers(live)
    files = bundle.files()
    task.result = {"changed": False, "contents": files, "missing": files.get("missing.txt", "").splitlines()}


def _secrets_of_the_inventory(cluster: Cluster) -> list[tuple[str, str]]:
    """Those that no pod mounts, but whose values a log might repeat."""
    names = [user.password_ref[0] for user in cluster.users if user.password_ref]
    names += [cluster.backup.store.credentials_secret] if cluster.backup else []
    return [("Secret", name) for name in names if name]
