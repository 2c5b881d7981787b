"""The Secrets that clients connect with."""

from __future__ import annotations

from urllib.parse import quote, urlencode

from ..._base.data import Json
from ..._model.cluster import Cluster
from ..._model.kubernetes.secrets import secret
from ..._model.spec import User


def outside_seeds(cluster: Cluster) -> list[str]:
    return [exposure.address for exposure in cluster.entrance.groups[0].exposures if exposure.address]


def connection_string(
    cluster: Cluster, login: tuple[str, str] | None = None, database: str = "admin", outside: bool = False
) -> str:
    entrance = cluster.entrance
    seeds = outside_seeds(cluster) if outside else entrance.seeds
    options = {} if cluster.sharded else {"replicaSet": entrance.name}
    options |= {"authSource": database, "tls": str(cluster.tls_everywhere).lower()}
    userinfo = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
    default = "" if database == "admin" else quote(database, safe="")
    return f"mongodb://{userinfo}{','.join(seeds)}/{default}?{urlencode(options)}"


def connection_secret(cluster: Cluster, user: User, password: str, ca: str) -> Json:
    values = {
        "username": user.name,
        "password": password,
        "connectionStringStandard": connection_string(cluster, (user.name, password), user.db),
    }
    if outside_seeds(cluster):
        values["connectionStringExternal"] = connection_string(cluster, (user.name, password), user.db, outside=True)
    return secret(cluster, user.secret, values | ({"ca.crt": ca} if ca else {}))
