"""The users and roles that the collection itself needs."""

from __future__ import annotations

from dataclasses import replace

from ...._base.data import Json
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.spec import BACKUP_USER, MANAGER_USER, STANDING_USERS, Role, User, is_standing
from ...._model.versions import image_series


def _admin(*names: str) -> tuple[Json, ...]:
    return tuple({"role": name, "db": "admin"} for name in names)


def standing_users(cluster: Cluster) -> list[User]:
    """With any password that the inventory gives them."""
    roles = {"admin": _admin("root"), "monitor": (*_admin("clusterMonitor"), {"role": "read", "db": "local"})}
    listed = {user.name: user for user in cluster.users if is_standing(user)}
    return [
        replace(
            listed.get(name, User(name)),
            name=cluster.standing_name(name),
            roles=roles[name],
            adopt=True,
            secret=cluster.connection_secret(name),
        )
        for name in STANDING_USERS
    ]


def builtin_users(cluster: Cluster, component: Component) -> list[User]:
    """A shard does not know the cluster's users, and monitoring and backups talk to its members directly."""
    admin, monitor = standing_users(cluster)
    users = [admin, monitor] if component.name == cluster.home.name else [monitor]
    exported = component.name != cluster.home.name and cluster.monitoring and image_series(cluster.image) != (7, 0)
    if exported and cluster.generation(component.groups[0]) > 1:  # So that an upgrade of the collection is no drift.
        # From 8.0 on, a shard refuses even the exporter's dbStats without it. It grants no access to data.
        users = [replace(user, roles=user.roles + _admin("directShardOperations")) for user in users]
    if component.name == cluster.home.name and cluster.sharded:
        users.append(User(MANAGER_USER, roles=_admin("root"), adopt=True, secret=cluster.manager_secret))
    backup = User(BACKUP_USER, "admin", _admin(BACKUP_USER), not cluster.backup, True, secret=cluster.backup_secret)
    return [user for user in (*users, backup) if not cluster.join or _is_asked_for(cluster, user)]


def _is_asked_for(cluster: Cluster, user: User) -> bool:
    """A set that was joined gets no user but those that the inventory needs."""
    needed = {cluster.connection_secret("monitor"): cluster.monitoring, cluster.backup_secret: cluster.backup}
    return bool(user.path or needed.get(user.secret))


def builtin_roles(cluster: Cluster, restoring: bool) -> list[Role]:
    if cluster.join and not cluster.backup:
        return []
    roles, privileges = cluster.backup.engine.rights(cluster, restoring) if cluster.backup else ([], [])
    return [Role(BACKUP_USER, "admin", _admin(*roles), not cluster.backup, True, privileges=tuple(privileges))]
