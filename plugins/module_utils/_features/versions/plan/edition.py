"""Refuses settings with which MongoDB's Community server does not start."""

from __future__ import annotations

from collections.abc import Iterator

from ...._base.data import dig
from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.component import Group
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, runs_image, server_container
from ...._model.reports import Reports
from ...encryption.spec import ENCRYPTION_SETTINGS

_SECURITY = (*ENCRYPTION_SETTINGS, "ldap", "redactClientLogData")
_PARAMETERS = ("audit", "ldap", "oidc")  # By the start of their names.
_COMMUNITY_IMAGES = ("mongo", "mongodb-community-server")


def check_edition(objects: Objects, cluster: Cluster, everyone: Reports) -> None:
    """An image of unknown edition is left to the canary."""
    asked = [path for component in cluster.present for group in component.groups for path in _beyond_community(group)]
    running = [
        (pod, everyone[name].community)
        for component in cluster.replsets
        for name, pod in component_pods(objects, cluster, component).items()
        if name in everyone and everyone[name].community is not None
    ]
    known = [community for pod, community in running if runs_image(pod, cluster.image)]
    # Servers that run with the key have shown that they can.
    asked += ["mongodb_encryption"] if cluster.encryption and not (known and cluster.existing.encryption) else []
    if not asked:
        return
    name = _repository(cluster.image)
    others = any(not community and _repository(server_container(pod)["image"]) == name for pod, community in running)
    named = name in _COMMUNITY_IMAGES
    if any(known) or (named and not (others or cluster.allow_unsafe)):
        way = "" if known else " If the image only has that name, set mongodb_allow_unsafe."
        raise InputError(
            ", ".join(dict.fromkeys(asked)),
            f"this needs Percona Server for MongoDB or MongoDB Enterprise, and {cluster.image} is MongoDB's "
            f"Community server. Change mongodb_image, or leave it out.{way}",
        )


def _repository(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _beyond_community(group: Group) -> Iterator[str]:
    given, path = group.configuration, f"{group.path}.configuration"
    parameters = given.get("setParameter", {})
    yield from [f"{path}.auditLog"] if given.get("auditLog") else []
    yield from (f"{path}.security.{key}" for key in _SECURITY if dig(given, "security", key) not in (None, {}))
    yield from (f"{path}.setParameter.{key}" for key in parameters if key.startswith(_PARAMETERS))
    if "MONGODB-OIDC" in str(parameters.get("authenticationMechanisms")):
        yield f"{path}.setParameter.authenticationMechanisms"
    if dig(given, "storage", "engine") == "inMemory":
        yield f"{path}.storage.engine"
