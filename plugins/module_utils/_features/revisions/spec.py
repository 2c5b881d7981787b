"""Companion workloads, from `mongodb_addons` or from the revision module."""

from __future__ import annotations

from typing import Any

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._base.pod_options import CONTAINER_OPTIONS, PLACEMENT_OPTIONS
from ..._model.spec import Addon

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
    return build_addon(entry["name"], revisions, values.labels(entry["labels"] or {}, f"{path}.labels"), path)


def addon_entry(addon: Addon) -> Json:
    """As the module's options."""
    revisions = [
        item | ({"env": [{**entry, "name": name} for name, (entry,) in item["env"].items()]} if "env" in item else {})
        for item in addon.revisions
    ]
    return {"name": addon.name, "labels": addon.labels, "revisions": revisions}


def check_names(addons: list[Addon], taken: dict[str, str]) -> None:
    """`taken` says whose each name is already."""
    taken = dict(taken)
    for addon in addons:
        for name in (addon.name, *map(addon.deployment, addon.revisions)):
            if name in taken:
                raise InputError(f"{addon.path}.name", f"it collides with {taken[name]} on the name {name}.")
            taken[name] = addon.path


def build_addon(name: str, revisions: list[Json], labels: dict[str, str], path: str) -> Addon:
    addon = Addon(values.service_name(name, f"{path}.name"), tuple(revisions), labels, path)
    values.unique((item["name"] for item in revisions), f"{path}.revisions")
    for index, item in enumerate(revisions):
        values.dns_label(addon.deployment(item), f"{path}.revisions[{index}].name")
    if len(active := [item["name"] for item in revisions if item["state"] == "active"]) > 1:
        raise InputError(f"{path}.revisions", f"{' and '.join(active)} are active, and at most one can be.")
    return addon
