"""Replsets, their hidden, non-voting and arbiter groups, config servers and routers."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import Json, dig, merged
from .._features.members.spec.group import group_fields
from .._model.component import SUBGROUPS, Kind
from .._model.layout import DEFAULT_LAYOUT
from .._model.spec import CONFIG_REPLSET
from . import exposure, placement, server
from .hooks import hook
from .rules import Place, Rule, apply, enabled, into, left_out, no_effect, probe, refused, section, to, warned

_OURS = group_fields(Kind.DATA)
_SAME = (
    "annotations containerSecurityContext envFrom hostAliases nodeSelector podSecurityContext priorityClassName "
    "resources runtimeClassName serviceAccountName sidecars terminationGracePeriodSeconds tolerations"
)
# Percona gives these to one group only. Here they pass from a replset to its other groups, and cannot be unset.
_STICKY = (
    "labels",
    "annotations",
    "node_selector",
    "priority_class_name",
    "runtime_class_name",
    "service_account_name",
)


def same(field: str) -> Rule:
    """A field that is our option of that name."""
    return to(values.snake_case(field), _OURS[values.snake_case(field)])


def _labels(value: Any, at: Place) -> Json:
    # Percona lets its own win as well.
    given = values.labels(value, at.path)
    return {"labels": {key: text for key, text in given.items() if key not in values.RESERVED_LABELS}}


def _env(value: Any, at: Place) -> Json:
    return {"env": [{"name": name} | entry for name, (entry,) in _OURS["env"](value, at.path).items()]}


_binds = refused("members get new, empty claims. Restore a backup into them.")
_claim = section(
    {
        "storageClassName": to("class", values.dns_name),
        "resources": section({"requests": section({"storage": to("size", values.byte_size)}), "limits": left_out}),
        "accessModes": warned("claims are ReadWriteOnce.", ["ReadWriteOnce"]),
        "volumeMode": refused("claims hold a file system.", "Filesystem"),
        "labels": left_out,
        **dict.fromkeys(
            ("annotations", "volumeAttributesClassName"),
            refused("claims take only a size and a class, and this may choose the disk or its encryption."),
        ),
        **dict.fromkeys(("dataSource", "dataSourceRef", "selector", "volumeName"), _binds),
    }
)


def _volume(replset: str) -> Rule:
    def no_claim(_value: Any, at: Place) -> Json:
        own = [entry for entry in at.beside.get("replsets", []) if entry["name"] == replset]
        layers = [
            at.beside.get("member_defaults"),
            at.beside.get("config_server") if replset == CONFIG_REPLSET else None,
            *own,
        ]
        sized = any(dig(layer, "storage", "size") for layer in layers)
        return {} if sized else at.refuse("members keep their data on claims. Set storage.size.")

    def claim(value: Any, at: Place) -> Json:
        if dig(value, "storageClassName") == "":
            (at / "storageClassName").refuse("a claim cannot ask for no class, and would get the default one.")
        return _claim(value, at)

    return into("storage", section({"persistentVolumeClaim": claim, "emptyDir": no_claim, "hostPath": no_claim}))


def _group(kind: Kind, replset: str, alone: bool, own: dict[str, Rule], value: Any, at: Place) -> Json:
    table: dict[str, Rule] = {
        "size": to("size", group_fields(kind)["size"]),
        **{field: same(field) for field in _SAME.split()},
        "labels": _labels,
        "env": _env,
        "hookScript": hook,
        "configuration": server.configuration,
        "affinity": placement.affinity(kind, replset, alone),
        "topologySpreadConstraints": placement.spread(kind, replset),
        "sidecarVolumes": to("volumes", _OURS["volumes"]),
        "sidecarPVCs": refused("a pod has only the claim for its data. Mount a claim of yours with volumes."),
        "podDisruptionBudget": warned("one budget covers all of a replset's voters.", {"maxUnavailable": 1}, {}),
        "livenessProbe": probe,
        "readinessProbe": probe,
    }
    given = values.native_mapping(value, at.path)
    options = section(table | own)(given | {"affinity": given.get("affinity") or {}}, at)
    return {key: option for key, option in options.items() if option not in (None, {})}


def mongos(value: Any, at: Place) -> Json:
    timeout = to("configuration.setParameter.cursorTimeoutMillis", values.integer(1, 2**53))
    own = {
        "expose": exposure.routers,
        "port": to("port", values.integer(1024, 65535)),
        "hostPort": left_out,
        "setParameter": section({"cursorTimeoutMillis": timeout}),
    }
    options = _group(Kind.MONGOS, "", True, own, value, at)
    options.pop("unencrypted", None)
    # Percona quietens only mongod, and lets the port in `configuration` win.
    usual = {"systemLog": {"quiet": False}} | ({"net": {"port": options.pop("port")}} if "port" in options else {})
    return options | {"configuration": merged(usual, options.get("configuration", {}))}


def replset(value: Json, at: Place, name: str) -> Json:
    kinds = [kind for kind in SUBGROUPS if value.get(kind) and enabled(value[kind], at / kind)]
    if name == CONFIG_REPLSET and Kind.ARBITER in kinds:
        kinds.remove(Kind.ARBITER)
        (at / Kind.ARBITER).warn("left out, as Percona does among config servers.")
    own = {
        **dict.fromkeys(("name", "clusterRole", "splitHorizons", "replsetOverrides", *SUBGROUPS), no_effect),
        "volumeSpec": _volume(name),
        "storage": server.storage,
        "expose": exposure.members,
        "externalNodes": refused(
            "it is not converted. Ignore it, and list those members under the replset's external."
        ),
        "primaryPreferTagSelector": warned("left out. Give those members a higher priority in overrides."),
        "search": left_out,
    }
    main = _group(Kind.DATA, name, not kinds, own, value, at)
    if not main.pop("unencrypted", False):
        server.refuse_encryption(at)
    options = main | {str(kind): _subgroup(kind, name, main, value[kind], at / kind) for kind in kinds}
    service = f"{at.written_name}-{name}"
    later: dict[str, Rule] = {
        "splitHorizons": lambda given, where: exposure.horizons(given, where, main, service, not kinds),
        "replsetOverrides": lambda given, where: _overrides(given, where, service, kinds),
    }
    return merged(options, *(apply(rule, value[key], at / key) for key, rule in later.items() if value.get(key)))


def _subgroup(kind: Kind, name: str, parent: Json, value: Any, at: Place) -> Json:
    own = {"enabled": no_effect} | ({} if kind is Kind.ARBITER else {"volumeSpec": _volume(name)})
    options = _group(kind, name, False, own, value, at)
    options.pop("unencrypted", None)
    sticky = _STICKY if kind is Kind.ARBITER else (*_STICKY, "configuration")
    if gained := [key for key in sticky if key in parent and merged(parent, options)[key] != options.get(key)]:
        at.warn(f"unlike in Percona, it also inherits its replset's {', '.join(gained)}.")
    undone: Json = {key: [] for key in ("sidecars", "volumes", "tolerations", "topology_spread_constraints")}
    undone["affinity"] = {
        key: dict.fromkeys(rules) if key in options.get("affinity", {}) else None
        for key, rules in parent.get("affinity", {}).items()
        if isinstance(rules, dict)
    }
    undone["resources"] = {key: dict.fromkeys(amounts) for key, amounts in parent.get("resources", {}).items()}
    return merged({"size": 0}, {key: nothing for key, nothing in undone.items() if key in parent}, options)


_override = section(
    {
        "priority": to("priority", _OURS["priority"]),
        "tags": to("tags", _OURS["tags"]),
        "host": warned("members go by their names inside Kubernetes. For outside clients, set expose.host."),
        "horizons": warned("left out. Set expose.host."),
    }
)


def _overrides(value: Any, at: Place, service: str, kinds: list[Kind]) -> Json:
    owners = {
        DEFAULT_LAYOUT.statefulset_name(service, kind): kind for kind in (Kind.DATA, *kinds) if kind is not Kind.ARBITER
    }
    options: Json = {}
    for pod, given in values.native_mapping(value, at.path).items():
        statefulset, _dash, ordinal = pod.rpartition("-")
        if statefulset not in owners or not ordinal.isdecimal():
            (at / pod).warn("left out, since no data-bearing member has this name.")
            continue
        kind, override = owners[statefulset], apply(_override, given, at / pod)
        if kind is not Kind.DATA:
            override.pop("priority", None)  # Percona sets theirs to 0 too.
        if override:
            entry = {"overrides": {ordinal: override}}
            options = merged(options, entry if kind is Kind.DATA else {str(kind): entry})
    return options
