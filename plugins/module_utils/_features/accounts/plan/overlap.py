"""Plans a password's rotation with no gap: the new login is made, then given out, and only later the old one goes."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime, timedelta

from ...._base.errors import InputError
from ...._base.generated import new_password
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects
from ...._model.record import read_record
from ...._model.reports import Accounts
from ...._model.spec import User
from ...._model.steps import Step
from ...._model.unfinished import PasswordOverlap
from .connections import alternate, logins
from .passwords import listed_users, rotated_users, write_connection
from .users import plan_user


def overlapping_logins(objects: Objects, cluster: Cluster, names: Collection[str]) -> dict[User, User]:
    """The next login of each user that such a rotation is for. Runs and exporters know the built-in ones by name."""
    chosen = [user for user in rotated_users(objects, cluster, names) if not user.is_external]
    for user in chosen if names else ():
        if user not in listed_users(cluster):
            raise InputError("mongodb_rotate_overlap", f"{user.name} is built in, and has one login. Rotate it alone.")
    return {user: logins(objects, user)[1] for user in chosen if user in listed_users(cluster)}


def plan_overlap(
    objects: Objects, cluster: Cluster, upcoming: dict[User, User], present: Accounts, now: datetime, seconds: int
) -> list[Step]:
    """Planned again after a lost reply, it leaves alone a user whose Secret has the `upcoming` login already."""
    record, listed = read_record(objects, cluster), {user.key for user in cluster.users}
    due = {user: login for user, login in upcoming.items() if logins(objects, user)[0] != login}
    overlap = PasswordOverlap((now + timedelta(seconds=seconds)).isoformat(), tuple(user.key for user in upcoming))
    steps = record.enter(f"record that the old logins work for {seconds} s more", overlap) if due else []
    for user, login in due.items():
        second, password = alternate(user), new_password()
        if second.key in listed or (second.key in present.users and not record.owns(second)):
            raise InputError(
                "mongodb_rotate_overlap", f"{user.name} needs the name {second.name}, which another user has."
            )
        steps += [*record.own(second), *plan_user(cluster.home, login, password, present.users.get(login.key))]
        steps += write_connection(objects, cluster, login, password, now)
    return steps
