"""`mongodb_users` and `mongodb_roles`."""

from __future__ import annotations

import graphlib
import ipaddress
import re
import stringprep
import unicodedata
from collections import Counter
from typing import Any

from ..._base import values
from ..._base.data import Json, digest
from ..._base.errors import InputError
from ..._model.spec import (
    BACKUP_USER,
    EXTERNAL,
    MANAGER_USER,
    STANDING_USERS,
    Account,
    Role,
    User,
    grant_key,
    is_standing,
)

ROLES_OF_ANY_DATABASE = ("read", "readWrite", "dbAdmin", "dbOwner", "userAdmin", "enableSharding")
ROLES_OF_ADMIN = (
    *("backup", "restore", "root", "hostManager", "directShardOperations", "searchCoordinator"),
    *("clusterAdmin", "clusterManager", "clusterMonitor"),
    *("readAnyDatabase", "readWriteAnyDatabase", "userAdminAnyDatabase", "dbAdminAnyDatabase"),
)
# The record has a key for each user, whose value names its Secret.
_RECORD_BYTES, _RECORD_KEY_BYTES = 900_000, 15
_RESERVED = (MANAGER_USER, BACKUP_USER, "__system")
_PROHIBITED = ("c21_c22", "c3", "c4", "c5", "c6", "c7", "c8", "c9", "a1")

_name = values.matching(r"[^\x00-\x1f\ud800-\udfff]+", 256, "characters, none of them a control character")


@values.accepts(like=values.scalar_text)
def _database(value: Any, path: str) -> Any:
    name = values.scalar_text(value, path).strip()
    if name == "local":
        raise InputError(path, "MongoDB keeps no user or role in 'local'.")
    return name if name == EXTERNAL else _any_database(name, path)


_any_database = values.matching(r'[^/\\. "$\x00\ud800-\udfff]+', 63, 'characters, with no space and none of / \\ . " $')


def prepared(password: str) -> str:
    """SASLprep (RFC 4013), which SCRAM puts a password through."""
    kept = (
        " " if stringprep.in_table_c12(letter) else letter for letter in password if not stringprep.in_table_b1(letter)
    )
    return unicodedata.ucd_3_2_0.normalize("NFKC", "".join(kept))


@values.accepts(like=values.text)
def password(value: Any, path: str) -> str:
    if not isinstance(value, str):
        raise InputError(path, "expected text. YAML may have changed a password that looks like a number: quote it.")
    # A file or a block of YAML adds a line's end, which MongoDB allows in no password.
    text = value.removeprefix("\ufeff").rstrip("\r\n")
    if not prepared(text):
        raise InputError(path, "it is empty.")
    if any(getattr(stringprep, f"in_table_{table}")(letter) for letter in prepared(text) for table in _PROHIBITED):
        raise InputError(path, "it holds a control character, an emoji or another that SCRAM does not allow.")
    return text


_grant_options = values.options({"role": _name, "name": _name, "db": _any_database})


@values.accepts(either=(_grant_options, values.text))
def _grant(value: Any, path: str) -> Json:
    if isinstance(value, str):
        role, _at, database = value.strip().partition("@")
        value = {"role": role, "db": database or None}
    given = _grant_options(value, path)
    if len(given.keys() & {"role", "name"}) != 1:
        raise InputError(path, "give one 'role', as in {role: readWrite, db: shop} or readWrite@shop.")
    return {"role": given.get("role") or given["name"], "db": given.get("db")}


_resource_options = values.options(
    dict.fromkeys(("cluster", "any_resource"), values.boolean)
    | dict.fromkeys(("db", "collection", "system_buckets"), values.scalar_text)
)


@values.accepts(like=_resource_options)
def _resource(value: Any, path: str) -> Json:
    given: Json = _resource_options(value, path)
    if given in ({"cluster": True}, {"any_resource": True}):
        return {"cluster": True} if "cluster" in given else {"anyResource": True}
    if given.keys() not in ({"db", "collection"}, {"db", "system_buckets"}):
        raise InputError(path, 'give db and collection ("" stands for all), or cluster: true, or anyResource: true.')
    return given


@values.accepts(like=values.text)
def _address(value: Any, path: str) -> str:
    """As it was written, since MongoDB stores it so."""
    written = values.text(value, path).strip()
    if not re.fullmatch(r"[0-9a-fA-F:.]+(/[0-9]+)?", written) or not _is_network(written):
        raise InputError(path, f"'{written}' is not an IP address, or a network such as 10.0.0.0/8.")
    return written


def _is_network(text: str) -> bool:
    try:
        return bool(ipaddress.ip_network(text, strict=False))
    except ValueError:
        return False


_RESTRICTIONS = {"client_source": "clientSource", "server_address": "serverAddress"}
_restriction_options = values.options(dict.fromkeys(_RESTRICTIONS, values.words(_address)))


@values.accepts(like=_restriction_options)
def _restriction(value: Any, path: str) -> Json:
    given: Json = _restriction_options(value, path)
    if not (given and all(given.values())):
        raise InputError(path, "give at least one address as client_source or server_address, and no empty list.")
    return given


_ACCOUNT: dict[str, values.Parser] = {
    "name": _name,
    "db": _database,
    "roles": values.words(_grant),
    "state": values.choice("present", "absent"),
    "adopt": values.boolean,
    "authentication_restrictions": values.list_of(_restriction),
}
_privilege = values.options({"resource": _resource, "actions": values.words(values.text)}, ("resource", "actions"))
role_options = values.options({**_ACCOUNT, "privileges": values.list_of(_privilege)}, required=["name"])
_user = values.options(
    {
        **_ACCOUNT,
        "password": password,
        "password_secret_ref": values.key_reference,
        "client_certificate": values.boolean,
    },
    required=["name"],
)


@values.accepts(like=_user)
def user_options(value: Any, path: str) -> Json:
    given: Json = _user(value, path)
    if "password" in given and "password_secret_ref" in given:
        raise InputError(path, "give password or password_secret_ref, but not both.")
    if given.get("db") == EXTERNAL and given.keys() & {"password", "password_secret_ref"}:
        raise InputError(path, f"MongoDB keeps no password for a user of {EXTERNAL}.")
    if given.get("db") != EXTERNAL and "client_certificate" in given:
        raise InputError(f"{path}.client_certificate", f"only a user of {EXTERNAL} logs in with a certificate.")
    return given


def secret_name(cluster: str, user: Account, plain: bool = True) -> str:
    """`plain` is false where another user has a claim to the name without a hash."""
    stem = re.sub("[^a-z0-9]+", "-", user.name.lower())[:63].strip("-")
    parts = [stem] if plain and stem == user.name else [stem, digest(user.key)[:6]]
    return "-".join(filter(None, [cluster, *parts, "connection"]))


def build_users(cluster: str, entries: list[Json]) -> tuple[User, ...]:
    namesakes, users = Counter([*STANDING_USERS, *(entry["name"] for entry in entries)]), []
    for index, entry in enumerate(entries):
        fields = _account(entry, f"mongodb_users[{index}]")
        account = Account(**fields)
        if is_standing(account) and (entry.keys() & {"roles", "adopt"} or account.absent):
            raise InputError(
                account.path,
                f"every cluster has the user {account.name}. Only its password and restrictions can be set.",
            )
        secret = secret_name(cluster, account, plain=account.db == "admin" or namesakes[account.name] == 1)
        fields |= {"password": entry.get("password", ""), "client_certificate": entry.get("client_certificate")}
        users.append(User(**fields, secret=secret, password_ref=referenced(entry)))
    values.unique((user.key for user in users), "mongodb_users")
    if sum(len(user.secret) + _RECORD_KEY_BYTES for user in users if not user.absent) > _RECORD_BYTES:
        raise InputError(
            "mongodb_users",
            f"{len(users)} users with such names do not fit the cluster's record, which is one ConfigMap. "
            "Give applications shared users, or keep people in LDAP or OIDC.",
        )
    return tuple(users)


def is_builtin(grant: Json) -> bool:
    return grant["role"] in ROLES_OF_ANY_DATABASE or (grant["db"] == "admin" and grant["role"] in ROLES_OF_ADMIN)


def build_roles(entries: list[Json]) -> tuple[Role, ...]:
    """Each after those that it inherits from."""
    roles = [
        Role(**_account(entry, f"mongodb_roles[{index}]"), privileges=tuple(entry.get("privileges", ())))
        for index, entry in enumerate(entries)
    ]
    values.unique((role.key for role in roles), "mongodb_roles")
    for role in roles:
        if role.db == EXTERNAL:
            raise InputError(f"{role.path}.db", f"MongoDB keeps no role in {EXTERNAL}.")
        if is_builtin({"role": role.name, "db": role.db}):
            raise InputError(f"{role.path}.name", f"MongoDB has a built-in role {role.name}. Choose another name.")
    by_key = {role.key: role for role in roles}
    try:
        order = list(graphlib.TopologicalSorter({r.key: map(grant_key, r.roles) for r in roles}).static_order())
    except graphlib.CycleError as error:
        raise InputError("mongodb_roles", f"these inherit in a circle: {', '.join(error.args[1])}.") from error
    return tuple(by_key[key] for key in order if key in by_key)


def _account(entry: Json, path: str) -> Json:
    name, database = entry["name"], entry.get("db", "admin")
    if name in _RESERVED:
        raise InputError(f"{path}.name", f"the collection keeps '{name}' for itself.")
    roles = [
        grant | {"db": grant["db"] or ("admin" if grant["role"] in ROLES_OF_ADMIN else database)}
        for grant in entry.get("roles", [])
    ]
    for grant in roles:
        if grant["db"] == EXTERNAL:
            raise InputError(f"{path}.roles", f"{EXTERNAL} has no roles. Name a database, as in {grant['role']}@shop.")
    restrictions = (
        {_RESTRICTIONS[key]: addresses for key, addresses in given.items()}
        for given in entry.get("authentication_restrictions", [])
    )
    return {
        "name": name,
        "db": database,
        "roles": tuple(roles),
        "absent": entry.get("state") == "absent",
        "adopt": entry.get("adopt", False),
        "path": path,
        "restrictions": tuple(restrictions),
    }


def referenced(entry: Json) -> tuple[str, str] | None:
    """The Secret and the key that hold a user's password."""
    reference = entry.get("password_secret_ref")
    return (reference["name"], reference.get("key", "password")) if reference else None
