"""Lays the inventory's variables over those that the file gave."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import Json, dig, merged
from .._base.errors import InputError
from .._base.values import is_on
from .._cluster.spec.cluster import FIELDS
from .._cluster.spec.variables import PREFIX
from .._features.members.spec.configuration import for_mongos, nested
from .._model.component import SUBGROUPS

_SWITCHED = ("backup", "users", "roles")
_LAYERED = ("replsets", "config_server", "mongos", "member_defaults", "tls", *_SWITCHED)
# Below these, keys are not ours, and so keep their spelling.
_NATIVE = ("labels", "annotations", "node_selector", "tags", "affinity", "limits", "requests", "security_context")
_DISPLACES = {"script": "config_map_ref", "config_map_ref": "script", "password": "password_secret_ref"}


def checked(beside: Json) -> Json:
    """The variables that are set. Parsing them now names a mistake by its place in the inventory, not in the merger."""
    given = {key: value for key, value in beside.items() if value not in (None, "")}
    for key in _LAYERED:
        if key in given and (key not in _SWITCHED or is_on(given[key])):
            FIELDS[key](given[key], PREFIX + key)
    return given


def overlay(converted: Json, beside: Json) -> Json:
    result, defaults = converted | beside, beside.get("member_defaults", {})
    for key in ("member_defaults", "tls"):
        result[key] = _over(converted[key], beside.get(key, {}))
    for key in converted.keys() & {"config_server", "mongos"}:
        result[key] = _group(converted[key], defaults, beside.get(key, {}), routers=key == "mongos")
    result["replsets"] = _replsets(converted, beside.get("replsets", []), defaults)
    for key in converted.keys() & {"users", "roles"}:
        if is_on(beside.get(key)):
            result[key] = _accounts(converted[key], beside[key])
    if "backup" in converted:
        own = beside["backup"] if isinstance(beside.get("backup"), dict) else {}
        policy = {"image_pull_policy": result["member_defaults"]["image_pull_policy"]}
        # The file's image is PBM's, which has no mongodump.
        usable = converted["backup"] | ({"image": None} if own.get("engine") == "mongodump" else {})
        result["backup"] = _over(policy | usable, own)
    return result


def _over(lower: Json, upper: Json) -> Json:
    given = {values.snake_case(key): value for key, value in upper.items()}
    displaced = {_DISPLACES.get(key) for key, value in given.items() if value is not None}
    result = {key: value for key, value in lower.items() if key not in displaced}
    if given.get("anti_affinity") and dig(result, "affinity", "podAntiAffinity"):
        result["affinity"] = result["affinity"] | {"podAntiAffinity": None}
    return result | {key: _option(key, result.get(key), value) for key, value in given.items()}


def _option(key: str, lower: Any, upper: Any) -> Any:
    if lower is None or upper is None:
        return upper
    if key == "configuration":
        return merged(lower, _settings(upper))
    if key == "env":
        listed = [{"name": name, "value": text} for name, text in upper.items()] if isinstance(upper, dict) else upper
        return list({entry["name"]: entry for entry in (*lower, *listed)}.values())
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return merged(lower, upper) if key.endswith(_NATIVE) else _over(lower, upper)


def _settings(configuration: Any) -> Json:
    """With its nulls, which drop the file's settings."""
    return nested(values.yaml_mapping(configuration, "configuration"), "configuration")


def _inherit(group: Json, layer: Json, *but: str) -> Json:
    """Only what the file set needs replacing. The rest reaches the group by the usual inheritance."""
    return _over(group, {key: value for key, value in _over({}, layer).items() if key in group and key not in but})


def _group(group: Json, defaults: Json, own: Json, routers: bool = False) -> Json:
    if routers and defaults.get("configuration"):
        defaults = defaults | {"configuration": for_mongos(_settings(defaults["configuration"]))}
    others = {
        str(kind): _inherit(_inherit(group[kind], defaults, "size"), own, "size", "hook_script", "overrides")
        for kind in SUBGROUPS
        if kind in group
    }
    return _over(_inherit(group, defaults) | others, own)


def _replsets(converted: Json, entries: list[Json], defaults: Json) -> list[Json]:
    own = {values.dns_label(entry["name"], ""): entry for entry in entries}
    values.unique((entry["name"] for entry in entries), "mongodb_replsets")
    result = [_group(replset, defaults, own.pop(replset["name"], {})) for replset in converted["replsets"]]
    if own and "mongos" not in converted:
        raise InputError(
            "mongodb_replsets",
            f"the Percona file is not sharded, and its replset is '{result[0]['name']}', not '{next(iter(own))}'.",
        )
    return [*result, *own.values()]


def _accounts(lower: list[Json], upper: list[Json]) -> list[Json]:
    def key(entry: Json) -> tuple[str, str]:
        return str(entry["name"]), str(entry.get("db") or "admin")

    own, known = {key(entry): entry for entry in upper}, set(map(key, lower))
    return [*(_over(entry, own.get(key(entry), {})) for entry in lower), *(e for e in upper if key(e) not in known)]
