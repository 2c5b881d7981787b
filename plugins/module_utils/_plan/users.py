"""Plans a replica set's users and roles."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._data import Json, dig
from .._manifests.secrets import secret_value
from .._spec.model import Account, Cluster, Role, Unit, User
from .builtin_accounts import builtin_roles, builtin_users
from .objects import Objects
from .record import read_record
from .steps import Step


@dataclass(frozen=True, repr=False)
class Accounts:
    """The documents of `admin.system.users` and `admin.system.roles`, by `_id`."""

    users: dict[str, Json] = field(default_factory=dict)
    roles: dict[str, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class AccountCommand(Step):
    unit: Unit
    database: str
    command: Json = field(repr=False)


def wanted_accounts(cluster: Cluster, unit: Unit, restoring: bool = False) -> tuple[list[User], list[Role]]:
    return builtin_users(cluster, unit), builtin_roles(cluster, restoring)


def plan_users(objects: Objects, cluster: Cluster, unit: Unit, present: Accounts) -> list[Step]:
    users, roles = wanted_accounts(cluster, unit, read_record(objects, cluster).restoring)
    steps: list[Step] = []
    for role in roles:
        steps += [] if role.absent else _plan_role(unit, role, present.roles.get(role.key))
    for user in users:
        password = "" if user.absent else secret_value(objects.get("Secret", user.secret), "password")
        steps += [] if user.absent else _plan_user(unit, user, password, present.users.get(user.key))
    steps += [_command(unit, "drop", user, {}) for user in users if user.absent and user.key in present.users]
    return steps + [_command(unit, "drop", role, {}) for role in roles if role.absent and role.key in present.roles]


def _plan_user(unit: Unit, user: User, password: str, live: Json | None) -> list[Step]:
    wanted = {"pwd": password, "roles": list(user.roles)}
    if live is None:
        return [_command(unit, "create", user, wanted)]
    drift = {"password": not _accepts(live, password), "roles": _pairs(live["roles"]) != _pairs(user.roles)}
    return _correction(unit, user, wanted, drift)


def _plan_role(unit: Unit, role: Role, live: Json | None) -> list[Step]:
    wanted = {"privileges": list(role.privileges), "roles": list(role.roles)}
    if live is None:
        return [_command(unit, "create", role, wanted)]
    drift = {
        "privileges": _grants(live["privileges"]) != _grants(role.privileges),
        "roles": _pairs(live["roles"]) != _pairs(role.roles),
    }
    return _correction(unit, role, wanted, drift)


def _correction(unit: Unit, account: Account, wanted: Json, drift: dict[str, bool]) -> list[Step]:
    fields = " and ".join(field for field, differs in drift.items() if differs)
    return [_command(unit, "update", account, wanted, f"correct the {fields} of")] if fields else []


def _command(unit: Unit, verb: str, account: Account, fields: Json, phrase: str = "") -> AccountCommand:
    kind, place = type(account).__name__, "" if account.db == "admin" else f" of database {account.db}"
    text = f"{phrase or verb} {kind.lower()} {account.name}{place} on {unit.service}"
    return AccountCommand(text, unit, account.db, {f"{verb}{kind}": account.name, **fields})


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
        "sha256", password.encode(), base64.b64decode(stored["salt"]), stored["iterationCount"]
    )
    client_key = hmac.digest(salted, b"Client Key", "sha256")
    return hashlib.sha256(client_key).digest() == base64.b64decode(stored["storedKey"])
