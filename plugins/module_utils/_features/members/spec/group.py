"""The options of a member group: which kinds take them, how they are inherited, and their defaults."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from ...._base import values
from ...._base.data import Json, dig, merged
from ...._base.errors import InputError
from ...._base.pod_options import POD_OPTIONS
from ...._base.quantity import parse_quantity, to_bytes
from ...._model.component import SUBGROUPS, Autoscale, Group, Hook, Kind, Storage
from ...._model.layout import Layout
from ...._model.member import MOST_MEMBERS, MemberConfig
from ...._model.spec import QUIESCE_SECONDS
from ...exposure.spec import build_exposures, expose_options
from ...hooks.spec import hook_options, parse_hook
from .configuration import FILES_WRITTEN, UNWRITABLE, for_mongos, parse_configuration, parse_mongos_configuration, port

_MEMBER_OPTIONS = ("votes", "priority", "tags")
DELAY = "secondary_delay_secs"
_LONGEST_DELAY = 366 * 86400  # MongoDB's.


@values.accepts(types=["string", "integer"])
def _percent(value: Any, path: str) -> Any:
    return values.integer(1, 99)(str(value).strip().removesuffix("%"), path)


MEMBER_FIELDS: dict[str, values.Parser] = {
    "votes": values.integer(0, 1),
    "priority": values.integer(0, 1000),
    "tags": values.mapping_of(values.text, values.scalar_text),
}
_autoscale = values.options(
    {"threshold": _percent, "step": values.byte_size, "max": values.byte_size}, required=("step", "max")
)
_EVERY_OPTION: dict[str, values.Parser] = {
    "size": values.integer(1, MOST_MEMBERS),
    "storage": values.options({"size": values.byte_size, "class": values.dns_name, "autoscale": _autoscale}),
    "hook_script": hook_options,
    "configuration": parse_configuration,
    "quiesce_period": values.integer(0, 3600),
    "expose": expose_options,
    **MEMBER_FIELDS,
    **POD_OPTIONS,
}
_NOT_FOR: dict[Kind, dict[str, str]] = {
    Kind.DATA: {},
    Kind.HIDDEN: {"priority": "a hidden member cannot become primary."},
    Kind.NONVOTING: dict.fromkeys(("votes", "priority"), "a non-voting member has no vote and no priority."),
    Kind.ARBITER: dict.fromkeys((*_MEMBER_OPTIONS, "overrides"), "an arbiter has one vote, no priority, no tags."),
    Kind.MONGOS: {
        "storage": "mongos stores no data.",
        **dict.fromkeys((*_MEMBER_OPTIONS, "overrides"), "mongos is not a member of a replica set."),
    },
}

member_defaults = values.options(_EVERY_OPTION)


def group_fields(kind: Kind) -> dict[str, values.Parser]:
    refusals = {key: values.refused(reason) for key, reason in _NOT_FOR[kind].items()}
    config = values.options({key: refusals.get(key, parser) for key, parser in MEMBER_FIELDS.items()})
    fields = _EVERY_OPTION | {"overrides": values.mapping_of(values.integer(0, MOST_MEMBERS - 1), config)}
    if kind in SUBGROUPS:
        fields["size"] = values.integer(0, MOST_MEMBERS)
    if kind is Kind.HIDDEN:
        fields[DELAY] = values.integer(0, _LONGEST_DELAY)
    if kind is Kind.MONGOS:
        fields["configuration"] = parse_mongos_configuration
    return fields | refusals


def build_group(kind: Kind, service: str, layout: Layout, path: str, defaults: Json, parent: Json, own: Json) -> Group:
    """`parent` is the replset's options for a hidden, non-voting or arbiter group, and otherwise empty."""
    options = merged(_inherited(kind, merged(defaults, parent)), own)
    size = options.get("size", 1 if kind in SUBGROUPS else 2 if kind is Kind.MONGOS else 3)
    hook_name = f"{service}-hookscript" if kind is Kind.MONGOS else f"{service}-{kind}-hookscript"
    has_claims = layout.arbiter_claims if kind is Kind.ARBITER else kind is not Kind.MONGOS
    group = Group(
        kind=kind,
        path=path,
        statefulset=layout.statefulset_name(service, kind),
        size=size,
        configs=() if kind is Kind.MONGOS else _configs(kind, size, options, path),
        storage=_storage(kind, options.get("storage", {}), path) if has_claims else None,
        hook=_hook(hook_name, defaults.get("hook_script", {}), own.get("hook_script", {}), path),
        configuration=options.get("configuration", {}),
        quiesce_period=options.get("quiesce_period", QUIESCE_SECONDS),
        pod={key: options[key] for key in POD_OPTIONS if key in options},
    )
    _check_pod(group)
    _check_files(group, layout)
    if size > 1 and (claim := layout.claims.get(group.pods[0])):
        raise InputError(
            f"{path}.size",
            f"its one member has the claim {claim}, which comes from no template, so the group cannot have more. "
            "Restore a backup into a new cluster.",
        )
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


def _configs(kind: Kind, size: int, options: Json, path: str) -> tuple[MemberConfig, ...]:
    overrides = options.get("overrides", {})
    for ordinal in overrides:
        if int(ordinal) >= size:
            raise InputError(f"{path}.overrides.{ordinal}", f"the group's members are 0 to {size - 1}.")
    usual = {
        Kind.DATA: MemberConfig(),
        Kind.HIDDEN: MemberConfig(votes=0, priority=0, hidden=True, delay=options.get(DELAY, 0)),
        Kind.NONVOTING: MemberConfig(votes=0, priority=0),
        Kind.ARBITER: MemberConfig(priority=0, arbiter=True),
    }[kind]
    shared = {key: options[key] for key in _MEMBER_OPTIONS if key in options}
    configs = []
    for ordinal in range(size):
        own = overrides.get(str(ordinal), {})
        config = replace(usual, **merged(shared, own))
        if not config.votes and (own if "votes" in own else shared | own).get("priority"):
            raise InputError(path, f"member {ordinal} has a priority but no vote, which MongoDB does not allow.")
        if config.votes and config.delay:
            raise InputError(f"{path}.{DELAY}", "with a vote, a delayed member would hold up majority writes.")
        configs.append(config if config.votes else replace(config, priority=0))
    return tuple(configs)


def _storage(kind: Kind, options: Json, path: str) -> Storage:
    size = options.get("size", "1Gi" if kind is Kind.ARBITER else "10Gi")
    autoscale = Autoscale(**{"threshold": 80, **options["autoscale"]}) if "autoscale" in options else None
    if autoscale and kind is Kind.ARBITER:
        raise InputError(f"{path}.storage.autoscale", "an arbiter stores no data.")
    if autoscale and to_bytes(autoscale.max) < to_bytes(size):
        raise InputError(f"{path}.storage.autoscale.max", f"{autoscale.max} is less than the size, {size}.")
    return Storage(size, options.get("class"), autoscale)


def _check_files(group: Group, layout: Layout) -> None:
    if dig(group.pod, "container_security_context", default={}).get("readOnlyRootFilesystem", True) is not True:
        return
    mounts = [mount.get("mountPath", "") for mount in group.pod.get("volume_mounts", [])]
    for setting in FILES_WRITTEN:
        file = str(dig(group.configuration, *setting.split("."), default="/dev/"))
        if file.startswith("/var/") and not any(file.startswith(str(one)) for one in (*mounts, layout.data_path)):
            raise InputError(f"{group.path}.configuration.{setting}", UNWRITABLE)


def _check_pod(group: Group) -> None:
    for name, request in dig(group.pod, "resources", "requests", default={}).items():
        limit = dig(group.pod, "resources", "limits", name)
        if limit and (parse_quantity(request) or 0) > (parse_quantity(limit) or 0):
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
