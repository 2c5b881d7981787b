"""The Secrets that clients connect with."""

from __future__ import annotations

from urllib.parse import quote, urlencode

from ..._base.data import Json
from ..._model.cluster import Cluster
from ..._model.component import Component
from ..._model.kubernetes.secrets import secret
from ..._model.spec import EXTERNAL, User
from ..tls.manifests.certificates import KeyPair


def _entrance(cluster: Cluster) -> Component:
    """Routers are of no use until they have a shard."""
    return cluster.replsets[-1] if cluster.existing.converting else cluster.entrance


def outside_seeds(cluster: Cluster) -> list[str]:
    return [exposure.address for exposure in _entrance(cluster).groups[0].exposures if exposure.address]


def connection_string(
    cluster: Cluster, login: tuple[str, ...] = (), database: str = "admin", outside: bool = False, mechanism: str = ""
) -> str:
    entrance = _entrance(cluster)
    seeds = outside_seeds(cluster) if outside else entrance.seeds
    options = {"replicaSet": entrance.set_name} if entrance.is_replset else {}
    options |= {"authSource": database, "tls": str(cluster.tls_everywhere).lower()}
    options |= {"authMechanism": mechanism} if mechanism else {}
    userinfo = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
    default = "" if database in ("admin", EXTERNAL) else quote(database, safe="")
    return f"mongodb://{userinfo}{','.join(seeds)}/{default}?{urlencode(options)}"


def connection_secret(
    cluster: Cluster, user: User, password: str, ca: str, pair: KeyPair | None = None, by_certificate: bool = False
) -> Json:
    values = {"username": user.name} | ({} if user.is_external else {"password": password})
    login, mechanism = () if user.is_external else (user.name, password), "MONGODB-X509" if by_certificate else ""
    values["connectionStringStandard"] = connection_string(cluster, login, user.db, False, mechanism)
    if outside_seeds(cluster):
        values["connectionStringExternal"] = connection_string(cluster, login, user.db, True, mechanism)
    return secret(cluster, user.secret, values | ({"ca.crt": ca} if ca else {}) | (pair.client_values if pair else {}))
