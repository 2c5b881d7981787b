"""A cluster's Secrets."""

from __future__ import annotations

import base64
from urllib.parse import quote, urlencode

from .._data import Json, dig
from .._spec.model import Cluster, User
from . import meta

KEYFILE_KEY = "mongodb-key"


def secret(cluster: Cluster, name: str, values: dict[str, str], kind: str = "Opaque") -> Json:
    return meta.resource("Secret", name, meta.cluster_labels(cluster), type=kind, data=encoded(values))


def encoded(values: dict[str, str]) -> dict[str, str]:
    return {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}


def secret_value(live: Json | None, key: str) -> str:
    return base64.b64decode(dig(live, "data", key, default="")).decode(errors="replace")


def outside_seeds(cluster: Cluster) -> list[str]:
    return [exposure.address for exposure in cluster.entrance.groups[0].exposures if exposure.address]


def connection_string(
    cluster: Cluster, login: tuple[str, str] | None = None, database: str = "admin", outside: bool = False
) -> str:
    entrance = cluster.entrance
    seeds = outside_seeds(cluster) if outside else entrance.seeds
    options = {} if cluster.sharded else {"replicaSet": entrance.name}
    options |= {"authSource": database, "tls": str(cluster.tls.everywhere).lower()}
    userinfo = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
    default = "" if database == "admin" else quote(database, safe="")
    return f"mongodb://{userinfo}{','.join(seeds)}/{default}?{urlencode(options)}"


def connection_secret(cluster: Cluster, user: User, password: str, authority: str) -> Json:
    values = {
        "username": user.name,
        "password": password,
        "connectionStringStandard": connection_string(cluster, (user.name, password), user.db),
    }
    if outside_seeds(cluster):
        values["connectionStringExternal"] = connection_string(cluster, (user.name, password), user.db, outside=True)
    return secret(cluster, user.secret, values | ({"ca.crt": authority} if authority else {}))
