"""The objects of a companion workload's active revision."""

from __future__ import annotations

from ..._base.data import Json, digest, merged, without_nulls
from ..._model.kubernetes import meta
from ..._model.kubernetes.compare import canonical
from ..._model.kubernetes.container import Mount, container, mounts_of, pod_security, volumes_of
from ..._model.spec import Addon

CONTAINER = "main"
_TLS_DIR, _TLS_PORT = "/etc/tls", 9443
_KEYED = {**dict.fromkeys(("containers", "initContainers", "env", "volumes"), "name"), "volumeMounts": "mountPath"}


def labels_of(owner: str, addon: Addon) -> dict[str, str]:
    return addon.labels | meta.owner_labels(owner) | {meta.REVISION_OF: addon.name}


def secret_mounts(revision: Json) -> list[Json]:
    tls = [{"name": revision["tls_secret"], "path": _TLS_DIR}] if "tls_secret" in revision else []
    return [*tls, *revision.get("secrets", [])]


def service_account(owner: str, addon: Addon, revision: Json, pull_secrets: list[str]) -> Json:
    references = [{"name": name} for name in pull_secrets] or None
    made = meta.resource(
        "ServiceAccount", addon.deployment(revision), labels_of(owner, addon), imagePullSecrets=references
    )
    return dict(without_nulls(made))


def service(owner: str, addon: Addon, revision: Json) -> Json | None:
    """Named after the workload, so that its address outlasts a revision."""
    if not revision.keys() & {"port", "tls_secret"}:
        return None
    spec = {
        "selector": _selector(owner, addon, revision),
        "ports": [{"name": "main", "port": revision.get("port", _TLS_PORT)}],
    }
    return meta.resource("Service", addon.name, labels_of(owner, addon), spec=spec)


def deployment(owner: str, addon: Addon, revision: Json, pull_secrets: list[str], override: Json, secrets: str) -> Json:
    """`secrets` stands for the versions of the mounted Secrets, and `override` is a part of a pod spec."""
    name, selector = addon.deployment(revision), _selector(owner, addon, revision)
    mounts: list[Mount] = [("tmp", "/tmp", {"emptyDir": {}})]
    for index, mount in enumerate(secret_mounts(revision)):
        mounts.append((f"secret-{index}", mount["path"], {"secret": {"secretName": mount["name"]}}))
    main = container(CONTAINER, revision["image"], revision.get("command"), {}, revision)
    main |= {"args": revision.get("args"), "env": main["env"] or None, "volumeMounts": mounts_of(mounts)}
    if port := revision.get("port"):
        main["ports"] = [{"name": "main", "containerPort": port}]
        main["readinessProbe"] = {"tcpSocket": {"port": port}, "periodSeconds": 2}
    pod = {
        "serviceAccountName": name,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": [{"name": secret} for secret in pull_secrets] or None,
        "securityContext": pod_security(revision),
        "nodeSelector": revision.get("node_selector"),
        "tolerations": revision.get("tolerations"),
        "containers": [main],
        "volumes": volumes_of(mounts),
    }
    template = {
        "metadata": {"labels": labels_of(owner, addon) | selector, "annotations": revision.get("annotations", {})},
        "spec": without_nulls(_overridden(pod, override)),
    }
    stamps = {meta.TEMPLATE: digest(canonical(template)), meta.SECRETS: secrets}
    spec = {
        "replicas": revision.get("replicas", 1),
        # A program that fails as it starts is Ready for a moment.
        "minReadySeconds": 3,
        "selector": {"matchLabels": selector},
        "template": merged(template, {"metadata": {"annotations": stamps}}),
    }
    return meta.resource("Deployment", name, labels_of(owner, addon), spec=spec)


def _selector(owner: str, addon: Addon, revision: Json) -> dict[str, str]:
    return meta.owner_labels(owner) | {meta.REVISION_OF: addon.name, meta.REVISION: revision["name"]}


def _overridden(base: Json, override: Json) -> Json:
    """Mappings merge, and so do the entries of the lists that Kubernetes merges by a key."""
    result = dict(base)
    for field, value in override.items():
        present, key = base.get(field), _KEYED.get(field)
        if isinstance(value, dict) and isinstance(present, dict):
            value = _overridden(present, value)
        elif key and isinstance(value, list) and isinstance(present, list):
            entries = {entry[key]: entry for entry in present}
            for entry in value:
                known = entries.get(entry.get(key), {})
                entries[entry.get(key)] = _overridden(known, entry) if field.lower().endswith("containers") else entry
            value = list(entries.values())
        result[field] = value
    return result
