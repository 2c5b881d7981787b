"""Plans the users that every cluster has."""

from __future__ import annotations

import base64
import hashlib
import hmac
from dataclasses import dataclass, field

from .._data import Json, dig
from .._manifests.secrets import secret_value
from .._spec.model import Cluster, Unit
from .objects import Objects
from .steps import Step

MANAGER_USER = "operatorless"
_ROOT = [{"role": "root", "db": "admin"}]
_MONITOR = [{"role": "clusterMonitor", "db": "admin"}, {"role": "read", "db": "local"}]


@dataclass(frozen=True)
class SetUser(Step):
    unit: Unit
    name: str
    roles: list[Json]
    password: str = field(repr=False)
    exists: bool


def plan_users(objects: Objects, cluster: Cluster, unit: Unit, present: list[Json]) -> list[Step]:
    """`present` is the set's `usersInfo`, with credentials."""
    # A shard does not know the cluster's users, and monitoring talks to its members directly.
    wanted = [("monitor", cluster.connection_secret("monitor"), _MONITOR)]
    if unit is cluster.home:
        wanted.insert(0, ("admin", cluster.connection_secret("admin"), _ROOT))
        if cluster.sharded:
            wanted.append((MANAGER_USER, cluster.manager_secret, _ROOT))
    steps: list[Step] = []
    for name, secret, roles in wanted:
        password = secret_value(objects.get("Secret", secret), "password")
        user = next((user for user in present if user["user"] == name), None)
        if user is None:
            steps.append(SetUser(f"create user {name} on {unit.service}", unit, name, roles, password, False))
            continue
        drift = [] if _accepts(user, password) else ["password"]
        drift += [] if _pairs(user["roles"]) == _pairs(roles) else ["roles"]
        if drift:
            text = f"correct the {' and '.join(drift)} of user {name} on {unit.service}"
            steps.append(SetUser(text, unit, name, roles, password, True))
    return steps


def _pairs(roles: list[Json]) -> set[tuple[str, str]]:
    return {(role["db"], role["role"]) for role in roles}


def _accepts(user: Json, password: str) -> bool:
    """SCRAM's own check (RFC 5802), which spares a login and leaves no failed one in the audit log."""
    stored = dig(user, "credentials", "SCRAM-SHA-256")
    if stored is None:
        return False
    salted = hashlib.pbkdf2_hmac(
        "sha256", password.encode(), base64.b64decode(stored["salt"]), stored["iterationCount"]
    )
    client_key = hmac.digest(salted, b"Client Key", "sha256")
    return hashlib.sha256(client_key).digest() == base64.b64decode(stored["storedKey"])
