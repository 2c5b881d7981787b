"""`mongodb_addons`: companion workloads that connect as one of the cluster's users."""

from __future__ import annotations

from dataclasses import replace

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._features.revisions.spec import build_addon
from ..._model.cluster import Cluster
from ..._model.kubernetes import meta
from ..._model.spec import STANDING_USERS, Addon

CONNECTION_DIR = "/etc/mongodb"


def build_addons(cluster: Cluster, entries: list[Json]) -> tuple[Addon, ...]:
    addons = []
    for index, entry in enumerate(entries):
        addon = build_addon(f"{cluster.name}-{entry['name']}", entry["revisions"], {}, f"mongodb_addons[{index}]")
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


def addon_labels(cluster: Cluster) -> dict[str, str]:
    """What tells a cluster's add-ons from workloads that the module was given with the same owner."""
    return {meta.PART_OF: cluster.name, meta.COMPONENT: "addon"}


def addons_of(cluster: Cluster) -> list[Addon]:
    labels = meta.cluster_labels(cluster) | addon_labels(cluster)
    return [replace(connected(cluster, addon), labels=labels) for addon in cluster.addons]
