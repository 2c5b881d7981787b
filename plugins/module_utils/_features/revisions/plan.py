"""Plans companion workloads: what is inactive goes first, and then the active revision comes up."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..._base import values
from ..._base.data import Json, annotation, condition, dig, digest, is_taken_in, label, name_of
from ..._base.errors import InputError, Refusal
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, ensure, matches, remove, require_owned, require_secret, title
from ..._model.spec import Addon
from ..._model.steps import Expected, Patch, Step, Wait, Write, changes
from .manifests import deployment, secret_mounts, service, service_account

RUNTIME_KEY = "pod.yaml"
_entries = values.list_of(values.native_mapping)
_containers = values.list_of(values.native({"name": values.text, "env": _entries, "volumeMounts": _entries}, ["name"]))
_pod_spec = values.native({"containers": _containers, "initContainers": _containers, "volumes": _entries})


@dataclass(frozen=True)
class AwaitAvailable(Wait):
    deployment: str


def live_deployments(objects: Objects, owner: str) -> list[Json]:
    """An account that may not list them has made none."""
    found = objects.select_if_allowed("Deployment", meta.owner_labels(owner)) or []
    return [live for live in found if meta.is_owned(live, owner) and label(live, meta.REVISION_OF)]


def plan_revisions(
    objects: Objects,
    owner: str,
    addons: Collection[Addon],
    prune: dict[str, str] | None,
    cannot_read_secrets: bool = False,
) -> list[Step]:
    """Unlisted workloads go if they have the labels in `prune`."""
    names = {addon.name for addon in addons}
    active = {addon.deployment(addon.active) for addon in addons if addon.active}
    live = [
        item
        for item in live_deployments(objects, owner)
        if label(item, meta.REVISION_OF) in names or (prune is not None and matches(item, prune))
    ]
    listed = [addon.deployment(item) for addon in addons for item in addon.revisions if "image" in item]
    serving = {addon.name for addon in addons if addon.active and service(owner, addon, addon.active)}
    doomed = [
        ("Service", name) for name in sorted((names | {label(item, meta.REVISION_OF) for item in live}) - serving)
    ]
    # The Deployment last: after a kill, it is what tells the next run of the others.
    for name in sorted({*listed, *map(name_of, live)} - active):
        doomed += [("ServiceAccount", name), ("Deployment", name)]
    steps: list[Step] = []
    for kind, name in doomed:
        found = objects.get(kind, name)
        if found and meta.is_owned(found, owner) and label(found, meta.REVISION_OF):
            steps += remove(found, "its revision is not active")
    activations = [
        _activate(objects, owner, addon, addon.active, cannot_read_secrets) for addon in addons if addon.active
    ]
    return steps + sorted((step for found in activations for step in found), key=lambda step: isinstance(step, Wait))


def _activate(objects: Objects, owner: str, addon: Addon, active: Json, cannot_read_secrets: bool) -> list[Step]:
    name, path = addon.deployment(active), f"{addon.path}.revisions[{addon.revisions.index(active)}]"
    live, pull_secrets = objects.get("Deployment", name), _pull_secrets(objects, active, path)
    mounted = [mount["name"] for mount in secret_mounts(active)]
    for secret in () if cannot_read_secrets else mounted:
        require_secret(objects, secret, (), path)
    versions = (
        annotation(dig(live, "spec", "template"), meta.SECRETS) if cannot_read_secrets else _versions(objects, mounted)
    )
    wanted = [
        service_account(owner, addon, active, pull_secrets),
        deployment(owner, addon, active, pull_secrets, _override(objects, active, path), versions),
        service(owner, addon, active),
    ]
    steps: list[Step] = []
    for item in filter(None, wanted):
        if (found := objects.get(item["kind"], name_of(item))) and label(found, meta.REVISION_OF) != addon.name:
            require_owned(found, owner)
            raise Refusal(f"{title(found)} exists and is no part of {addon.name}. Use another name.")
        steps += ensure(objects, owner, item)
    return [*steps, _wait(name)] if steps or unavailable(live) else []


def _wait(name: str) -> AwaitAvailable:
    return AwaitAvailable(f"wait for Deployment {name} to be available", (), name)


def unavailable(live: Json | None) -> str:
    """Why not all of its pods are current and serve. A condition that is missing proves nothing."""
    if live is None:
        return "there is no such Deployment"
    status = live.get("status", {})
    if not is_taken_in(live):
        return "Kubernetes has yet to take it in"
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    if condition(live, "Available") and counts == {live["spec"]["replicas"]}:
        return ""
    bad = [
        item
        for item in status.get("conditions", [])
        if (item["status"] == "True") == (item["type"] == "ReplicaFailure")
    ]
    return (
        " ".join(item.get("message", "") for item in bad).rstrip(".") or "not all of its pods are current and available"
    )


def is_unprobed(live: Json) -> bool:
    """Its pods are Ready as soon as they run."""
    containers = live["spec"]["template"]["spec"]["containers"]
    return bool(live["spec"]["replicas"]) and not any("readinessProbe" in item for item in containers)


def plan_refresh(objects: Objects, owner: str) -> list[Step]:
    """Restarts those whose Secrets have changed, and takes nothing else from the inventory."""
    steps: list[Step] = []
    for live in live_deployments(objects, owner):
        versions, name = _versions(objects, _mounted(live)), name_of(live)
        if versions != annotation(live["spec"]["template"], meta.SECRETS):
            patch = {"spec": {"template": {"metadata": {"annotations": {meta.SECRETS: versions}}}}}
            steps += [Patch(_refresh_text(live), "Deployment", name, patch), _wait(name)]
    return steps


def foresee_refresh(objects: Objects, owner: str, earlier: Collection[Step]) -> list[Step]:
    written = {write.name for step in changes(earlier) for write in step.writes if write.kind == "Secret"}
    return [
        Expected(_refresh_text(live), [Write("patch", "Deployment", name_of(live))])
        for live in live_deployments(objects, owner)
        if written & set(_mounted(live))
    ]


def _refresh_text(live: Json) -> str:
    return f"replace the pods of {title(live)}: a Secret of theirs has changed"


def _mounted(live: Json) -> list[str]:
    volumes = live["spec"]["template"]["spec"].get("volumes", [])
    ours = (item for item in volumes if re.fullmatch(r"secret-\d+", item["name"]) and "secret" in item)
    return [item["secret"]["secretName"] for item in ours]


def _versions(objects: Objects, secrets: list[str]) -> str:
    """Not of their data, which must not show even as a hash."""
    return digest([dig(objects.get("Secret", name), "metadata", "resourceVersion") for name in secrets])


def _pull_secrets(objects: Objects, active: Json, path: str) -> list[str]:
    names = list(active.get("image_pull_secrets", []))
    if account := active.get("pull_secrets_from"):
        live = objects.get("ServiceAccount", account)
        if live is None:
            raise InputError(f"{path}.pull_secrets_from", f"there is no ServiceAccount {account} in the namespace.")
        names += [item["name"] for item in live.get("imagePullSecrets") or []]
    return list(dict.fromkeys(names))


def _override(objects: Objects, active: Json, path: str) -> Json:
    name, path = active.get("runtime_config_ref"), f"{path}.runtime_config_ref"
    if name is None:
        return {}
    text = dig(objects.get("ConfigMap", name), "data", RUNTIME_KEY)
    if text is None:
        raise InputError(path, f"the namespace has no ConfigMap {name} with the key {RUNTIME_KEY}. Create it first.")
    override: Json = _pod_spec(values.yaml_mapping(text, path), path)
    return override
