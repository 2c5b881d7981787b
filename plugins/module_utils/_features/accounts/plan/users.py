"""Plans a replica set's users and roles."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import quote_plus

from ...._base.data import Json, dig
from ...._base.errors import InputError
from ...._base.values import suggestion
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, foresee
from ...._model.kubernetes.secrets import secret_value
from ...._model.record import Record, read_record
from ...._model.reports import Accounts
from ...._model.spec import Account, Role, User, grant_key
from ...._model.steps import Step, Write
from ...._model.unfinished import CredentialsRecovery, PasswordOverlap
from ..spec import ROLES_OF_ADMIN, ROLES_OF_ANY_DATABASE, is_builtin, prepared
from .builtin import builtin_roles, builtin_users
from .connections import alternate, logins
from .passwords import listed_users, plan_account_removal, plan_passwords

_RESTRICTIONS = "authenticationRestrictions"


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


def plan_accounts(
    objects: Objects, cluster: Cluster, present: Mapping[str, Accounts | None], now: datetime
) -> list[Step]:
    """`present` is by component, with None where it cannot be asked."""
    if not cluster.leads:
        return []
    record = read_record(objects, cluster)
    if (home := present.get(cluster.home.name)) is not None:
        _check(objects, cluster, record, home)
    steps = plan_passwords(objects, cluster, now) if cluster.home.name in present else []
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
    listed = {user.key: user for user in cluster.users}
    for user in cluster.users:
        if (other := listed.get(alternate(user).key)) and record.secret_of(other) == user.secret:
            raise InputError(f"{other.path}.name", f"this is the second login of {user.name}. Choose another name.")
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
        (login, other), password = logins(objects, user), secret_value(objects.get("Secret", user.secret), "password")
        own = plan_user(component, login, password, present.users.get(login.key))
        # Going from one of a user's logins to the other is a change of password.
        swaps = other.key in present.users and login.key not in present.users and record.owns(alternate(user))
        steps += [replace(step, password_only=True) for step in own] if swaps else own
    overlap = record.find(PasswordOverlap)
    for user in (user for user in users if record.secret_of(alternate(user)) == user.secret):
        other = alternate(user) if user.absent else logins(objects, user)[1]
        if other.key in present.users and (user.absent or not (overlap and user.key in overlap.users)):
            steps.append(replace(_command(component, "drop", other, {}), password_only=not user.absent))
    for account in (*users, *roles):
        if account.absent and ((ours := is_ours(objects, cluster, record, account)) or account.adopt):
            if account.key in (present.users if isinstance(account, User) else present.roles):
                steps.append(_command(component, "drop", account, {}))
            steps += plan_account_removal(objects, cluster, account) if ours else []
    return steps


def plan_own_drops(cluster: Cluster, component: Component, present: Accounts) -> list[Step]:
    """Of those that the collection made for itself."""
    users = [user for user in builtin_users(cluster, component) if user.key in present.users]
    roles = [role for role in builtin_roles(cluster, False) if role.key in present.roles]
    return [_command(component, "drop", account, {}) for account in (*users, *roles)]


def plan_user(component: Component, user: User, password: str, live: Json | None) -> list[AccountCommand]:
    wanted = ({} if user.is_external else {"pwd": password}) | _rights(user, live)
    if live is None:
        return [_command(component, "create", user, wanted)]
    drift = {"password": not (user.is_external or _accepts(live, password))}
    drift["mechanisms"] = not (
        user.is_external or drift["password"] or _mechanisms(component) <= {*live["credentials"]}
    )
    return _correction(component, user, wanted, drift | _drifted_rights(user, live))


def _plan_role(component: Component, role: Role, live: Json | None) -> list[AccountCommand]:
    wanted = {"privileges": list(role.privileges)} | _rights(role, live)
    if live is None:
        return [_command(component, "create", role, wanted)]
    drift = {"privileges": _grants(live["privileges"]) != _grants(role.privileges)}
    return _correction(component, role, wanted, drift | _drifted_rights(role, live))


def _rights(account: Account, live: Json | None) -> Json:
    restricted = account.restrictions or dig(live, _RESTRICTIONS)
    return {"roles": list(account.roles)} | ({_RESTRICTIONS: list(account.restrictions)} if restricted else {})


def _drifted_rights(account: Account, live: Json) -> dict[str, bool]:
    return {
        "roles": _pairs(live["roles"]) != _pairs(account.roles),
        "authentication restrictions": live.get(_RESTRICTIONS, []) != list(account.restrictions),
    }


def _mechanisms(component: Component) -> set[str]:
    """Those that a new password is sure to get. Which member is the primary decides it."""
    given = (dig(group.configuration, "setParameter", "authenticationMechanisms") for group in component.groups)
    fips = any(dig(group.configuration, "net", "tls", "FIPSMode") for group in component.groups)
    return set() if fips or any(given) else {"SCRAM-SHA-1", "SCRAM-SHA-256"}


def _correction(component: Component, account: Account, wanted: Json, drift: dict[str, bool]) -> list[AccountCommand]:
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
    if not (isinstance(account, User) and account.path and (live := objects.get("Secret", account.secret))):
        return False
    named = secret_value(live, "username") in (account.name, alternate(account).name)
    sourced = f"authSource={quote_plus(account.db)}&" in secret_value(live, "connectionStringStandard")
    return named and sourced and meta.is_owned(live, cluster.name)
