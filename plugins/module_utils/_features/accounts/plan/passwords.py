"""Plans the Secrets that hold users' passwords. MongoDB follows them."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ...._base import values
from ...._base.errors import InputError, Refusal
from ...._base.generated import new_password
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, ensure, remove, require_secret
from ...._model.kubernetes.secrets import secret, secret_value
from ...._model.record import read_record
from ...._model.spec import Account, User, is_standing
from ...._model.steps import Step
from ...monitoring.plan.exporters import noting_exporters
from ...tls.plan.certificates import clients_ca
from ..manifests import connection_secret
from ..spec import password
from .builtin import builtin_users, standing_users


def given_password(objects: Objects, user: User) -> str:
    if user.password_ref is None:
        return user.password
    return referenced_password(objects, *user.password_ref, f"{user.path}.password_secret_ref")


def referenced_password(objects: Objects, name: str, key: str, path: str) -> str:
    return password(secret_value(require_secret(objects, name, (key,), path), key), path)


def listed_users(cluster: Cluster) -> list[User]:
    return [user for user in cluster.users if not is_standing(user)]


def plan_passwords(objects: Objects, cluster: Cluster, lost: bool = False) -> list[Step]:
    """`lost` allows a new password for a user whose Secret is gone."""
    record, steps = read_record(objects, cluster), []
    for user in (*standing_users(cluster), *listed_users(cluster)):
        if user.absent:
            continue
        password = given_password(objects, user) or secret_value(objects.get("Secret", user.secret), "password")
        if not password and is_standing(user):
            continue  # It is made along with the keyfile.
        if not password and record.owns(user) and not lost:
            raise Refusal(
                f"Secret {user.secret} is missing, and a new password would lock the clients of {user.name} out. "
                f"Restore it, or run rotate with mongodb_rotate=passwords and mongodb_rotate_users={user.name}."
            )
        steps += _write(objects, cluster, user, password or new_password())
        if not is_standing(user):
            steps += record.own(user)
    return noting_exporters(objects, cluster, steps)


def plan_account_removal(objects: Objects, cluster: Cluster, account: Account) -> list[Step]:
    live = objects.get("Secret", account.secret) if isinstance(account, User) else None
    steps: list[Step] = [*remove(live, "its user is absent")] if live and meta.is_owned(live, cluster.name) else []
    return steps + read_record(objects, cluster).disown(account)


def plan_new_passwords(
    objects: Objects, cluster: Cluster, names: Collection[str], among: Callable[[User], bool] = lambda _user: True
) -> list[Step]:
    """For these users, or for all whose passwords are generated."""
    record = read_record(objects, cluster)
    ours = [*builtin_users(cluster, cluster.home), *filter(record.owns, listed_users(cluster))]
    known = [user for user in ours if not user.absent]
    for name in names:
        if name not in (spelling for user in known for spelling in (user.name, user.key)):
            hint = values.suggestion(name, [user.name for user in known])
            raise InputError("mongodb_rotate_users", f"the cluster has no user '{name}' of ours. {hint}")
    steps: list[Step] = []
    for user in known:
        named, given = bool({user.name, user.key} & set(names)), user.password or user.password_ref
        if named and given:
            raise InputError(
                "mongodb_rotate_users", f"{user.path} sets the password of {user.name}. Change it there, and deploy."
            )
        if among(user) and (named or not (names or given)):
            steps += _write(objects, cluster, user, new_password())
    return noting_exporters(objects, cluster, steps)


def _write(objects: Objects, cluster: Cluster, user: User, password: str) -> list[Step]:
    if user.secret in (cluster.manager_secret, cluster.backup_secret):
        return [*ensure(objects, cluster.name, secret(cluster, user.secret, {"password": password}))]
    return [*ensure(objects, cluster.name, connection_secret(cluster, user, password, clients_ca(objects, cluster)))]
