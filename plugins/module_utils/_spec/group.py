"""The options of a member group: which kinds take them, how they are inherited, and their defaults."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from .._data import Json, dig, merged
from .._errors import InputError
from .._quantity import parse, to_bytes
from . import values
from .configuration import for_mongos, parse_configuration, parse_mongos_configuration, port
from .expose import build_exposures, expose_options
from .hook import hook_options, parse_hook
from .model import Autoscale, Group, Hook, Kind, Seat, Storage, statefulset_name
from .pod_fields import typed

MOST_MEMBERS = 50
SUBGROUPS = (Kind.HIDDEN, Kind.NONVOTING, Kind.ARBITER)
_SEAT_OPTIONS = ("votes", "priority", "tags")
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


@values.accepts(types=["string", "integer"])
def _percent(value: Any, path: str) -> Any:
    return values.integer(1, 99)(str(value).strip().removesuffix("%"), path)


_natives = typed(values.list_of(values.native_mapping))
_variables = _named({"value": values.scalar_text})
_mounts = _named({"mountPath": values.text}, "mountPath")
_containers = _named({"env": _variables, "volumeMounts": _mounts})
_rules = {f"{strength}DuringSchedulingIgnoredDuringExecution": _natives for strength in ("preferred", "required")}
_POD: dict[str, values.Parser] = {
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
    "host_aliases": _natives,
    "init_containers": _containers,
    "sidecars": _containers,
    "volumes": _named({}),
    "volume_mounts": _mounts,
}
_SEAT: dict[str, values.Parser] = {
    "votes": values.integer(0, 1),
    "priority": values.integer(0, 1000),
    "tags": values.mapping_of(values.text, values.scalar_text),
}
_autoscale = values.options(
    {"threshold": _percent, "step": values.byte_size, "max": values.byte_size}, required=("step", "max")
)
CONTAINER_OPTIONS = {
    key: _POD[key] for key in ("resources", "env", "env_from", "image_pull_policy", "container_security_context")
}
PLACEMENT_OPTIONS = {key: _POD[key] for key in ("annotations", "node_selector", "tolerations", "pod_security_context")}
_EVERY_OPTION: dict[str, values.Parser] = {
    "size": values.integer(1, MOST_MEMBERS),
    "storage": values.options({"size": values.byte_size, "class": values.dns_name, "autoscale": _autoscale}),
    "hook_script": hook_options,
    "configuration": parse_configuration,
    "quiesce_period": values.integer(0, 3600),
    "expose": expose_options,
    **_SEAT,
    **_POD,
}
_NOT_FOR: dict[Kind, dict[str, str]] = {
    Kind.DATA: {},
    Kind.HIDDEN: {"priority": "a hidden member cannot become primary."},
    Kind.NONVOTING: dict.fromkeys(("votes", "priority"), "a non-voting member has no vote and no priority."),
    Kind.ARBITER: dict.fromkeys((*_SEAT_OPTIONS, "overrides"), "an arbiter has one vote, no priority, no tags."),
    Kind.MONGOS: {
        "storage": "mongos stores no data.",
        **dict.fromkeys((*_SEAT_OPTIONS, "overrides"), "mongos is not a member of a replica set."),
    },
}

member_defaults = values.options(_EVERY_OPTION)


def group_fields(kind: Kind) -> dict[str, values.Parser]:
    refusals = {key: values.refused(reason) for key, reason in _NOT_FOR[kind].items()}
    seat = values.options({key: refusals.get(key, parser) for key, parser in _SEAT.items()})
    fields = _EVERY_OPTION | {"overrides": values.mapping_of(values.integer(0, MOST_MEMBERS - 1), seat)}
    if kind in SUBGROUPS:
        fields["size"] = values.integer(0, MOST_MEMBERS)
    if kind is Kind.MONGOS:
        fields["configuration"] = parse_mongos_configuration
    return fields | refusals


def build_group(kind: Kind, service: str, path: str, defaults: Json, parent: Json, own: Json) -> Group:
    """`parent` is the replset's options for a hidden, non-voting or arbiter group, and otherwise empty."""
    options = merged(_inherited(kind, merged(defaults, parent)), own)
    size = options.get("size", 1 if kind in SUBGROUPS else 2 if kind is Kind.MONGOS else 3)
    hook_name = f"{service}-hookscript" if kind is Kind.MONGOS else f"{service}-{kind}-hookscript"
    group = Group(
        kind=kind,
        path=path,
        statefulset=statefulset_name(service, kind),
        size=size,
        seats=() if kind is Kind.MONGOS else _seats(kind, size, options, path),
        storage=None if kind is Kind.MONGOS else _storage(kind, options.get("storage", {}), path),
        hook=_hook(hook_name, defaults.get("hook_script", {}), own.get("hook_script", {}), path),
        configuration=options.get("configuration", {}),
        quiesce_period=options.get("quiesce_period", 2),
        pod={key: options[key] for key in _POD if key in options},
    )
    _check_pod(group)
    if (expose := options.get("expose")) is None:
        return group
    routers = kind is Kind.MONGOS
    names = [f"{service}-exposed"] if routers else group.pods
    return replace(
        group, exposures=build_exposures(expose, names, routers, port(group.configuration), f"{path}.expose")
    )


def _hook(name: str, shared: Json, own: Json, path: str) -> Hook:
    """The group's script or reference replaces both of the defaults', or a default reference would always win."""
    if own.keys() - {"timeout"}:
        timeout = {"timeout": shared.get("timeout", Hook.timeout)}
        return parse_hook(name, timeout | own, f"{path}.hook_script")
    return parse_hook(name, shared | own, "mongodb_member_defaults.hook_script")


def _inherited(kind: Kind, options: Json) -> Json:
    dropped = {*_NOT_FOR[kind], *(("size", "votes", "overrides") if kind in SUBGROUPS else ())}
    kept = {key: value for key, value in options.items() if key not in dropped}
    if kind is Kind.ARBITER:
        kept["storage"] = {"class": dig(kept, "storage", "class")}
    if kind is Kind.MONGOS:
        kept["configuration"] = for_mongos(kept.get("configuration", {}))
    return kept


def _seats(kind: Kind, size: int, options: Json, path: str) -> tuple[Seat, ...]:
    overrides = options.get("overrides", {})
    for ordinal in overrides:
        if int(ordinal) >= size:
            raise InputError(f"{path}.overrides.{ordinal}", f"the group's members are 0 to {size - 1}.")
    usual = {
        Kind.DATA: Seat(),
        Kind.HIDDEN: Seat(votes=0, priority=0, hidden=True),
        Kind.NONVOTING: Seat(votes=0, priority=0),
        Kind.ARBITER: Seat(priority=0, arbiter=True),
    }[kind]
    shared = {key: options[key] for key in _SEAT_OPTIONS if key in options}
    seats = []
    for ordinal in range(size):
        own = overrides.get(str(ordinal), {})
        seat = replace(usual, **merged(shared, own))
        if not seat.votes and (own if "votes" in own else shared | own).get("priority"):
            raise InputError(path, f"member {ordinal} has a priority but no vote, which MongoDB does not allow.")
        seats.append(seat if seat.votes else replace(seat, priority=0))
    return tuple(seats)


def _storage(kind: Kind, options: Json, path: str) -> Storage:
    size = options.get("size", "1Gi" if kind is Kind.ARBITER else "10Gi")
    autoscale = Autoscale(**{"threshold": 80, **options["autoscale"]}) if "autoscale" in options else None
    if autoscale and kind is Kind.ARBITER:
        raise InputError(f"{path}.storage.autoscale", "an arbiter stores no data.")
    if autoscale and to_bytes(autoscale.max) < to_bytes(size):
        raise InputError(f"{path}.storage.autoscale.max", f"{autoscale.max} is less than the size, {size}.")
    return Storage(size, options.get("class"), autoscale)


def _check_pod(group: Group) -> None:
    for name, request in dig(group.pod, "resources", "requests", default={}).items():
        limit = dig(group.pod, "resources", "limits", name)
        if limit and (parse(request) or 0) > (parse(limit) or 0):
            raise InputError(f"{group.path}.resources", f"the {name} request {request} is over its limit {limit}.")
    if re.search("gvisor|runsc|kata", group.pod.get("runtime_class_name", "")):
        raise InputError(
            f"{group.path}.runtime_class_name",
            "sandboxed runtimes have no port-forward, which is how a run reaches MongoDB.",
        )
    grace = group.pod.get("termination_grace_period_seconds")
    if grace is not None and grace <= group.quiesce_period:
        raise InputError(
            f"{group.path}.termination_grace_period_seconds",
            f"{grace} leaves no time to shut down after a quiesce_period of {group.quiesce_period}.",
        )
