"""Plans the Secrets that hold users' passwords. MongoDB follows them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime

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
from ...._model.unfinished import PasswordOverlap
from ...monitoring.plan.exporters import noting_exporters
from ...tls.plan.certificates import clients_ca
from ..spec import password
from .builtin import builtin_users, standing_users
from .connections import alternate, login_subject, logins, wanted_connection


def given_password(objects: Objects, user: User) -> str:
    if user.password_ref is None:
        return user.password
    return referenced_password(objects, *user.password_ref, f"{user.path}.password_secret_ref")


def referenced_password(objects: Objects, name: str, key: str, path: str) -> str:
    return password(secret_value(require_secret(objects, name, (key,), path), key), path)


def listed_users(cluster: Cluster) -> list[User]:
    return [user for user in cluster.users if not is_standing(user)]


def plan_passwords(objects: Objects, cluster: Cluster, now: datetime, lost: bool = False) -> list[Step]:
    """`lost` allows a new password for a user whose Secret is gone."""
    record, steps = read_record(objects, cluster), []
    if (overlap := record.find(PasswordOverlap)) and now >= datetime.fromisoformat(overlap.phase):
        steps += record.end("record that clients have had their time to leave the old logins", overlap)
    standing = standing_users(cluster)
    for user in (*standing, *listed_users(cluster)):
        if user.absent:
            continue
        password = given_password(objects, user) or secret_value(objects.get("Secret", user.secret), "password")
        if not password and user in standing:
            continue  # It is made along with the keyfile.
        if not password and record.owns(user) and not (lost or user.is_external):
            raise Refusal(
                f"Secret {user.secret} is missing, and a new password would lock the clients of {user.name} out. "
                f"Restore it, or run rotate with mongodb_rotate=passwords and mongodb_rotate_users={user.name}."
            )
        if secret_value(objects.get("Secret", user.secret), "username") == alternate(user).name:
            steps += record.own(alternate(user))  # The record may have been lost.
        steps += write_connection(objects, cluster, logins(objects, user)[0], password or new_password(), now)
        if user not in standing:
            steps += record.own(user)
    return noting_exporters(objects, cluster, steps)


def plan_account_removal(objects: Objects, cluster: Cluster, account: Account) -> list[Step]:
    live = objects.get("Secret", account.secret) if isinstance(account, User) else None
    steps: list[Step] = [*remove(live, "its user is absent")] if live and meta.is_owned(live, cluster.name) else []
    record = read_record(objects, cluster)
    return steps + (record.disown(alternate(account)) if isinstance(account, User) else []) + record.disown(account)


def rotated_users(objects: Objects, cluster: Cluster, names: Collection[str]) -> list[User]:
    """These, or all whose passwords or certificates are generated."""
    record = read_record(objects, cluster)
    ours = [*builtin_users(cluster, cluster.home), *filter(record.owns, listed_users(cluster))]
    known = [user for user in ours if not user.absent]
    for name in names:
        if name not in (spelling for user in known for spelling in (user.name, user.key)):
            hint = values.suggestion(name, [user.name for user in known])
            raise InputError("mongodb_rotate_users", f"the cluster has no user '{name}' of ours. {hint}")
    chosen = [user for user in known if not names or {user.name, user.key} & set(names)]
    theirs = [user for user in chosen if not (user.generates_password or login_subject(cluster, user))]
    for user in theirs if names else ():
        if user.is_external:
            raise InputError("mongodb_rotate_users", f"{user.name} has no password, and no certificate of ours.")
        raise InputError(
            "mongodb_rotate_users", f"{user.path} sets the password of {user.name}. Change it there, and deploy."
        )
    return [user for user in chosen if user not in theirs]


def plan_new_passwords(
    objects: Objects,
    cluster: Cluster,
    names: Collection[str],
    now: datetime,
    among: Callable[[User], bool] = lambda _user: True,
) -> list[Step]:
    """An x509 user gets a new certificate. An old login that was still to work for a while goes too."""
    record, chosen = read_record(objects, cluster), list(filter(among, rotated_users(objects, cluster, names)))
    steps: list[Step] = []
    if overlap := record.find(PasswordOverlap):
        left = tuple(key for key in overlap.users if key not in {user.key for user in chosen})
        steps += record.enter("record that the old logins end now", replace(overlap, users=left))
    for user in chosen:
        steps += write_connection(objects, cluster, logins(objects, user)[0], new_password(), now, user.is_external)
    return noting_exporters(objects, cluster, steps)


def write_connection(
    objects: Objects, cluster: Cluster, login: User, password: str, now: datetime, renew: bool = False
) -> list[Step]:
    if login.secret in (cluster.manager_secret, cluster.backup_secret):
        return [*ensure(objects, cluster.name, secret(cluster, login.secret, {"password": password}))]
    wanted = wanted_connection(objects, cluster, login, password, clients_ca(objects, cluster), now, renew)
    return [*ensure(objects, cluster.name, wanted)]
