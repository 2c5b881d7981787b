"""A StatefulSet with its companions, from one entry of the statefulset module's list."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base import values
from ..._base.data import Json, dig, digest, merged, without_nulls
from ..._base.errors import InputError
from ..._model.kubernetes import meta
from ..._model.kubernetes.compare import canonical


@dataclass(frozen=True)
class Workload:
    name: str
    statefulset: Json | None
    companions: tuple[Json, ...] = ()
    hold_replicas: bool = False


def build_workload(owner: str, entry: Json, path: str) -> Workload:
    entry = without_nulls(entry)
    name = values.matching(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", 52, "lower-case letters, digits and inner hyphens")(
        entry["name"], f"{path}.name"
    )
    if entry.get("state") == "absent":
        return Workload(name, None)
    if not isinstance(dig(entry, "spec", "template", "spec"), dict):
        raise InputError(f"{path}.spec", "a StatefulSet that should be present needs spec.template.spec.")
    labels = values.labels(entry.get("labels", {}), f"{path}.labels") | meta.owner_labels(owner)
    template = entry["spec"]["template"]
    pod_labels = dig(template, "metadata", "labels", default={})
    if not pod_labels:
        raise InputError(f"{path}.spec.template.metadata.labels", "the pods need labels to be selected by.")
    defaults = {"serviceName": name} | (
        {} if "selector" in entry["spec"] else {"selector": {"matchLabels": pod_labels}}
    )
    # In the template, so that it comes back with an earlier revision.
    stamp = {"template": {"metadata": {"annotations": {meta.TEMPLATE: digest(canonical(template))}}}}
    spec = merged(defaults, entry["spec"], stamp)
    statefulset = meta.resource("StatefulSet", name, labels, spec=spec)
    statefulset["metadata"]["annotations"] = values.annotations_(entry.get("annotations", {}), f"{path}.annotations")

    files = [
        meta.resource("ConfigMap", item["name"], labels | {meta.FILES_OF: name}, immutable=True, data=item["data"])
        for item in entry.get("config_maps", [])
    ]
    companions = [*_service_account(owner, entry, template, labels), *_service(owner, entry, spec, labels), *files]
    return Workload(name, statefulset, tuple(companions), entry.get("hold_replicas", False))


def _service_account(owner: str, entry: Json, template: Json, labels: Json) -> list[Json]:
    options = entry.get("service_account", {})
    name = template["spec"].get("serviceAccountName", "default")
    if name == "default" or not options.get("create", True):
        return []
    return [meta.resource("ServiceAccount", name, options.get("labels", labels) | meta.owner_labels(owner))]


def _service(owner: str, entry: Json, spec: Json, labels: Json) -> list[Json]:
    options = entry.get("service", {})
    if not options.get("create", True):
        return []
    headless = {"clusterIP": "None", "selector": spec["selector"].get("matchLabels", {})}
    own_labels = options.get("labels", labels) | meta.owner_labels(owner)
    return [meta.resource("Service", spec["serviceName"], own_labels, spec=headless | options.get("spec", {}))]
