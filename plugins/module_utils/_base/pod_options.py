"""The options that pass into a pod, for members, backup Jobs and add-ons alike."""

from __future__ import annotations

from typing import Any

from . import values
from .data import Json
from .errors import InputError
from .pod_fields import typed

_RESOURCES = dict.fromkeys(("memory", "ephemeral-storage"), values.byte_size) | {"cpu": values.quantity}


@values.accepts(native=_RESOURCES, others="/|^hugepages-")
def _amounts(value: Any, path: str) -> Json:
    amounts = values.native_mapping(value, path)
    for name in amounts:
        if name not in _RESOURCES and "/" not in name and not name.startswith("hugepages-"):
            raise InputError(f"{path}.{name}", f"unknown resource. {values.suggestion(name, _RESOURCES)}")
    return {
        name: None if amount is None else _RESOURCES.get(name, values.quantity)(amount, f"{path}.{name}")
        for name, amount in amounts.items()
    }


@values.accepts(types=["object", "array"])
def _env(value: Any, path: str) -> Json:
    """A Kubernetes list or a plain mapping; kept by name, so that layers merge."""
    if isinstance(value, dict):
        return {name: [{"value": values.scalar_text(item, f"{path}.{name}")}] for name, item in value.items()}
    # In a list, so that a later `valueFrom` replaces an earlier `value` instead of merging with it.
    return {entry["name"]: [entry] for entry in _variables(value, path)}


def _named(fields: dict[str, values.Parser], *required: str) -> values.Parser:
    return typed(values.list_of(values.native({"name": values.scalar_text, **fields}, required=("name", *required))))


_natives = typed(values.list_of(values.native_mapping))


@values.accepts(like=_natives)
def _host_aliases(value: Any, path: str) -> list[Json]:
    """An address may stand only once in what is applied."""
    by_address: dict[str, Json] = {}
    for entry in _natives(value, path):
        if (first := by_address.setdefault(str(entry.get("ip")), entry)) is not entry:
            by_address[str(entry.get("ip"))] = first | {
                "hostnames": [*first.get("hostnames", []), *entry.get("hostnames", [])]
            }
    return list(by_address.values())


_variables = _named({"value": values.scalar_text})
_mounts = _named({"mountPath": values.text}, "mountPath")
_containers = _named({"env": _variables, "volumeMounts": _mounts})
_rules = {f"{strength}DuringSchedulingIgnoredDuringExecution": _natives for strength in ("preferred", "required")}
POD_OPTIONS: dict[str, values.Parser] = {
    "resources": values.options({"requests": _amounts, "limits": _amounts}),
    "labels": values.user_labels,
    "annotations": values.annotations_,
    "env": _env,
    "env_from": _natives,
    "anti_affinity": values.choice("preferred", "required", "none"),
    "affinity": typed(values.native({"podAntiAffinity": values.native(_rules)})),
    "node_selector": values.labels,
    "tolerations": _natives,
    "topology_spread_constraints": _natives,
    "priority_class_name": values.dns_name,
    "runtime_class_name": values.dns_name,
    "scheduler_name": values.dns_name,
    "service_account_name": values.dns_name,
    "image_pull_policy": values.choice("Always", "IfNotPresent", "Never"),
    "pod_security_context": typed(values.native_mapping),
    "container_security_context": typed(values.native_mapping),
    "termination_grace_period_seconds": values.integer(1, 86400),
    "host_aliases": _host_aliases,
    "init_containers": _containers,
    "sidecars": _containers,
    "volumes": _named({}),
    "volume_mounts": _mounts,
}
CONTAINER_OPTIONS = {
    key: POD_OPTIONS[key] for key in ("resources", "env", "env_from", "image_pull_policy", "container_security_context")
}
PLACEMENT_OPTIONS = {
    key: POD_OPTIONS[key] for key in ("annotations", "node_selector", "tolerations", "pod_security_context")
}
