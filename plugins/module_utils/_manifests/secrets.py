"""A cluster's Secrets."""

from __future__ import annotations

import base64
from urllib.parse import quote, urlencode

from .._data import Json, dig
from .._spec.model import Cluster
from . import meta

KEYFILE_KEY = "mongodb-key"


def secret(cluster: Cluster, name: str, values: dict[str, str], kind: str = "Opaque") -> Json:
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    return meta.resource("Secret", name, meta.cluster_labels(cluster), type=kind, data=data)


def secret_value(live: Json | None, key: str) -> str:
    return base64.b64decode(dig(live, "data", key, default="")).decode(errors="replace")


def connection_string(cluster: Cluster, login: tuple[str, str] | None = None) -> str:
    entrance = cluster.entrance
    options = {} if cluster.sharded else {"replicaSet": entrance.name}
    options |= {"authSource": "admin", "tls": str(cluster.tls.enabled).lower()}
    userinfo = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
    return f"mongodb://{userinfo}{','.join(entrance.seeds)}/?{urlencode(options)}"


def connection_secret(cluster: Cluster, user: str, password: str, authority: str) -> Json:
    values = {
        "username": user,
        "password": password,
        "connectionStringStandard": connection_string(cluster, (user, password)),
    }
    return secret(cluster, cluster.connection_secret(user), values | ({"ca.crt": authority} if authority else {}))
