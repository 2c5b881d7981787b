"""Companion workloads, from `mongodb_addons` or from the revision module."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._data import Json
from .._errors import InputError
from . import values
from .accounts import STANDING_USERS
from .group import CONTAINER_OPTIONS, PLACEMENT_OPTIONS
from .model import Addon, Cluster

CONNECTION_DIR = "/etc/mongodb"

_mount = values.options(
    {"name": values.dns_name, "path": values.matching("/.+", 4096, "characters, with / first")}, ("name", "path")
)
_revision_options = values.options(
    {
        "name": values.dns_label,
        "state": values.choice("active", "inactive"),
        "image": values.image,
        "command": values.list_of(values.scalar_text),
        "args": values.list_of(values.scalar_text),
        "replicas": values.integer(1, 1000),
        "port": values.integer(1, 65535),
        "tls_secret": values.dns_name,
        "secrets": values.list_of(_mount),
        "image_pull_secrets": values.words(values.reference),
        "pull_secrets_from": values.reference,
        "runtime_config_ref": values.reference,
        **CONTAINER_OPTIONS,
        **PLACEMENT_OPTIONS,
    },
    required=("name", "state"),
)


@values.accepts(like=_revision_options)
def _revision(value: Any, path: str) -> Json:
    given: Json = _revision_options(value, path)
    if "image" not in given and len(given) > 2:
        raise InputError(path, "'image' is required. Only a revision with just a name and a state has no workload.")
    return given


addon_options = values.options(
    {"name": values.dns_label, "user": values.scalar_text, "revisions": values.list_of(_revision)},
    required=("name", "revisions"),
)


def parse_addon(entry: Json, path: str) -> Addon:
    """From the module's options."""
    revisions = values.list_of(_revision)(entry["revisions"], f"{path}.revisions")
    return _addon(entry["name"], revisions, values.labels(entry["labels"] or {}, f"{path}.labels"), path)


def addon_entry(addon: Addon) -> Json:
    """As the module's options."""
    revisions = [
        item | ({"env": [{**entry, "name": name} for name, (entry,) in item["env"].items()]} if "env" in item else {})
        for item in addon.revisions
    ]
    return {"name": addon.name, "labels": addon.labels, "revisions": revisions}


def build_addons(cluster: Cluster, entries: list[Json]) -> tuple[Addon, ...]:
    addons = []
    for index, entry in enumerate(entries):
        addon = _addon(f"{cluster.name}-{entry['name']}", entry["revisions"], {}, f"mongodb_addons[{index}]")
        addons.append(replace(addon, user=entry.get("user", "")))
        connected(cluster, addons[-1])
    return tuple(addons)


def connected(cluster: Cluster, addon: Addon) -> Addon:
    """With its user's Secret, whose name is certain only once the cluster's record has been read."""
    if not addon.user:
        return addon
    secret = _secret_of(cluster, addon.user, f"{addon.path}.user")
    return replace(
        addon, revisions=tuple(_given(item, secret) if "image" in item else item for item in addon.revisions)
    )


def _given(revision: Json, secret: str) -> Json:
    uri = {"valueFrom": {"secretKeyRef": {"name": secret, "key": "connectionStringStandard"}}}
    return revision | {
        "secrets": [{"name": secret, "path": CONNECTION_DIR}, *revision.get("secrets", [])],
        "env": {"MONGODB_URI": [uri]} | revision.get("env", {}),
    }


def check_names(addons: list[Addon], taken: dict[str, str]) -> None:
    """`taken` says whose each name is already."""
    taken = dict(taken)
    for addon in addons:
        for name in (addon.name, *map(addon.deployment, addon.revisions)):
            if name in taken:
                raise InputError(f"{addon.path}.name", f"it collides with {taken[name]} on the name {name}.")
            taken[name] = addon.path


def _addon(name: str, revisions: list[Json], labels: dict[str, str], path: str) -> Addon:
    addon = Addon(values.service_name(name, f"{path}.name"), tuple(revisions), labels, path)
    values.unique((item["name"] for item in revisions), f"{path}.revisions")
    for index, item in enumerate(revisions):
        values.dns_label(addon.deployment(item), f"{path}.revisions[{index}].name")
    if len(active := [item["name"] for item in revisions if item["state"] == "active"]) > 1:
        raise InputError(f"{path}.revisions", f"{' and '.join(active)} are active, and at most one can be.")
    return addon


def _secret_of(cluster: Cluster, name: str, path: str) -> str:
    found = [user.secret for user in cluster.users if name in (user.name, user.key) and not user.absent]
    if name in STANDING_USERS:
        return cluster.connection_secret(name)
    if len(found) > 1:
        raise InputError(path, f"several databases have a user '{name}'. Write it as DB.{name}.")
    if not found:
        known = [*STANDING_USERS, *(user.name for user in cluster.users if not user.absent)]
        raise InputError(path, f"mongodb_users has no '{name}'. {values.suggestion(name, known)}")
    return found[0]
