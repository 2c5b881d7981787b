"""Plans a replica set's users and roles."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import quote_plus

from ...._base.data import Json, dig
from ...._base.errors import InputError
from ...._base.values import suggestion
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, foresee
from ...._model.kubernetes.secrets import secret_value
from ...._model.record import Record, read_record
from ...._model.reports import Accounts
from ...._model.spec import Account, Component, Role, User, grant_key
from ...._model.steps import Step, Write
from ...._model.unfinished import CredentialsRecovery
from ..spec import ROLES_OF_ADMIN, ROLES_OF_ANY_DATABASE, is_builtin, prepared
from .builtin import builtin_roles, builtin_users
from .passwords import listed_users, plan_account_removal, plan_passwords


@dataclass(frozen=True)
class AccountCommand(Step):
    database: str
    command: Json = field(repr=False)
    password_only: bool = field(default=False, compare=False)

    @property
    def writes(self) -> list[Write]:
        """A plan that can ask no primary supposes that each account is still to be created."""
        verb, name = next(iter(self.command.items()))
        return [
            Write("drop" if verb.startswith("drop") else "set", verb[-4:], f"{self.component} {self.database}.{name}")
        ]


def wanted_accounts(cluster: Cluster, component: Component, restoring: bool = False) -> tuple[list[User], list[Role]]:
    users, roles = builtin_users(cluster, component), builtin_roles(cluster, restoring)
    if component.name == cluster.home.name:
        return [*users, *listed_users(cluster)], [*roles, *cluster.roles]
    return users, roles


def plan_accounts(objects: Objects, cluster: Cluster, present: Mapping[str, Accounts | None]) -> list[Step]:
    """`present` is By component, with None where it cannot be asked."""
    record = read_record(objects, cluster)
    if (home := present.get(cluster.home.name)) is not None:
        _check(objects, cluster, record, home)
    steps = plan_passwords(objects, cluster) if cluster.home.name in present else []
    objects = foresee(objects, steps)
    for component in cluster.replsets:
        if component.name in present:
            steps += plan_users(
                objects, cluster, component, present[component.name] or _supposed(cluster, record, component)
            )
    recovered = CredentialsRecovery("passwords")
    return steps + record.end(
        "record that MongoDB has the recovered passwords", recovered if recovered in record.unfinished else None
    )


def _supposed(cluster: Cluster, record: Record, component: Component) -> Accounts:
    """The most that could be left to do: all that should exist is missing, and all of ours that should go is there."""
    users, roles = (
        {one.key: Json() for one in wanted if one.absent and (one.path or record.backup_engine)}
        for wanted in wanted_accounts(cluster, component)
    )
    return Accounts(users, roles)


def _check(objects: Objects, cluster: Cluster, record: Record, present: Accounts) -> None:
    defined = {role.key for role in cluster.roles if not role.absent}
    usable = defined | (present.roles.keys() - {role.key for role in cluster.roles})
    for account in (*cluster.roles, *listed_users(cluster)):
        exists = account.key in (present.users if isinstance(account, User) else present.roles)
        if exists and not (account.absent or account.adopt or is_ours(objects, cluster, record, account)):
            raise InputError(
                account.path,
                f"{account.name} exists in database {account.db}, and the collection did not make it. "
                "To take it over, replacing what it has now, set adopt: true.",
            )
        for grant in () if account.absent else account.roles:
            if not is_builtin(grant) and grant_key(grant) not in usable:
                known = [
                    *ROLES_OF_ANY_DATABASE,
                    *ROLES_OF_ADMIN,
                    *(f"{r.name}@{r.db}" for r in cluster.roles if not r.absent),
                ]
                raise InputError(
                    f"{account.path}.roles",
                    f"database {grant['db']} has no role {grant['role']}. {suggestion(grant['role'], known)}",
                )


def plan_users(objects: Objects, cluster: Cluster, component: Component, present: Accounts) -> list[Step]:
    record = read_record(objects, cluster)
    users, roles = wanted_accounts(cluster, component, bool(record.restoring))
    steps: list[Step] = []
    for role in (role for role in roles if not role.absent):
        steps += record.own(role) if role.path else []
        steps += _plan_role(component, role, present.roles.get(role.key))
    for user in (user for user in users if not user.absent):
        steps += _plan_user(
            component, user, secret_value(objects.get("Secret", user.secret), "password"), present.users.get(user.key)
        )
    for account in (*users, *roles):
        if account.absent and ((ours := is_ours(objects, cluster, record, account)) or account.adopt):
            if account.key in (present.users if isinstance(account, User) else present.roles):
                steps.append(_command(component, "drop", account, {}))
            steps += plan_account_removal(objects, cluster, account) if ours else []
    return steps


def _plan_user(component: Component, user: User, password: str, live: Json | None) -> list[Step]:
    wanted = {"pwd": password, "roles": list(user.roles)}
    if live is None:
        return [_command(component, "create", user, wanted)]
    drift = {"password": not _accepts(live, password), "roles": _pairs(live["roles"]) != _pairs(user.roles)}
    return _correction(component, user, wanted, drift)


def _plan_role(component: Component, role: Role, live: Json | None) -> list[Step]:
    wanted = {"privileges": list(role.privileges), "roles": list(role.roles)}
    if live is None:
        return [_command(component, "create", role, wanted)]
    drift = {
        "privileges": _grants(live["privileges"]) != _grants(role.privileges),
        "roles": _pairs(live["roles"]) != _pairs(role.roles),
    }
    return _correction(component, role, wanted, drift)


def _correction(component: Component, account: Account, wanted: Json, drift: dict[str, bool]) -> list[Step]:
    fields = " and ".join(field for field, differs in drift.items() if differs)
    step = _command(component, "update", account, wanted, f"correct the {fields} of")
    return [replace(step, password_only=fields == "password")] if fields else []


def _command(component: Component, verb: str, account: Account, fields: Json, phrase: str = "") -> AccountCommand:
    kind, place = type(account).__name__, "" if account.db == "admin" else f" of database {account.db}"
    text = f"{phrase or verb} {kind.lower()} {account.name}{place} on {component.service}"
    return AccountCommand(text, account.db, {f"{verb}{kind}": account.name, **fields}, component=component.name)


def _pairs(roles: Iterable[Json]) -> set[tuple[str, str]]:
    return {(role["db"], role["role"]) for role in roles}


def _grants(privileges: Iterable[Json]) -> set[tuple[str, str]]:
    return {(json.dumps(item["resource"], sort_keys=True), action) for item in privileges for action in item["actions"]}


def _accepts(user: Json, password: str) -> bool:
    """SCRAM's own check (RFC 5802), which spares a login and leaves no failed one in the audit log."""
    stored = dig(user, "credentials", "SCRAM-SHA-256")
    if stored is None:
        return False
    salted = hashlib.pbkdf2_hmac(
        "sha256", prepared(password).encode(), base64.b64decode(stored["salt"]), stored["iterationCount"]
    )
    client_key = hmac.digest(salted, b"Client Key", "sha256")
    return hashlib.sha256(client_key).digest() == base64.b64decode(stored["storedKey"])


def is_ours(objects: Objects, cluster: Cluster, record: Record, account: Account) -> bool:
    """Where the record was lost, a listed user's connection Secret still tells."""
    if record.owns(account):
        return True
    live = objects.get("Secret", account.secret) if isinstance(account, User) and account.path else None
    named = secret_value(live, "username") == account.name and f"authSource={quote_plus(account.db)}&" in secret_value(
        live, "connectionStringStandard"
    )
    return bool(live and named and meta.is_owned(live, cluster.name))
