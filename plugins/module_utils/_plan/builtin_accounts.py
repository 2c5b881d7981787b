"""The users and roles that the collection itself needs."""

from __future__ import annotations

from .._data import Json
from .._manifests.agent import BACKUP_USER
from .._spec.model import Cluster, Role, Unit, User

MANAGER_USER = "operatorless"


def _admin(*names: str) -> tuple[Json, ...]:
    return tuple({"role": name, "db": "admin"} for name in names)


def builtin_users(cluster: Cluster, unit: Unit) -> list[User]:
    """A shard does not know the cluster's users, and monitoring and backups talk to its members directly."""
    monitoring = (*_admin("clusterMonitor"), {"role": "read", "db": "local"})
    users = [User("monitor", roles=monitoring, adopt=True, secret=cluster.connection_secret("monitor"))]
    if unit is cluster.home:
        users.insert(0, User("admin", roles=_admin("root"), adopt=True, secret=cluster.connection_secret("admin")))
        if cluster.sharded:
            users.append(User(MANAGER_USER, roles=_admin("root"), adopt=True, secret=cluster.manager_secret))
    backup = User(BACKUP_USER, "admin", _admin(BACKUP_USER), not cluster.backup, True, secret=cluster.backup_secret)
    return [*users, backup]


def builtin_roles(cluster: Cluster, restoring: bool) -> list[Role]:
    """PBM can write to the data only for as long as a restore lasts."""
    roles, privileges = _admin("backup"), []
    if cluster.backup and cluster.backup.uses_pbm:
        roles = _admin("backup", "clusterMonitor", "readWrite", *(["restore"] if restoring else []))
        if cluster.sharded:  # To stop the balancer.
            privileges.append({"resource": {"cluster": True}, "actions": ["internal"]})
        if restoring:  # To replay the oplog.
            privileges.append({"resource": {"anyResource": True}, "actions": ["anyAction"]})
    return [Role(BACKUP_USER, "admin", roles, not cluster.backup, True, privileges=tuple(privileges))]
