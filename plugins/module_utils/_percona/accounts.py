"""`users` and `roles`."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import Json, dig
from .._base.values import is_on
from .._features.accounts.spec import role_options, user_options
from .rules import Place, Rule, each, refused, section, to


def _checked(rule: Rule, parser: values.Parser) -> Rule:
    def convert(value: Any, at: Place) -> Json:
        options = rule(value, at)
        parser(options, at.path)
        return options

    return convert


def _resource(value: Any, at: Place) -> Json:
    texts = {key: to(key, values.scalar_text) for key in ("db", "collection")}
    given = section(texts | {"cluster": to("cluster", values.boolean)})(value, at)
    whole = {"db": given.get("db", ""), "collection": given.get("collection", "")}
    return {"resource": {"cluster": True} if is_on(dig(given, "cluster")) else whole}


_name, _db = to("name", values.scalar_text), to("db", values.scalar_text)
_role = to("role", values.scalar_text)
_grants = each("roles", section({"name": _role, "role": _role, "db": _db}))
_reference = section({key: to(f"password_secret_ref.{key}", values.scalar_text) for key in ("name", "key")})
_privilege = section({"resource": _resource, "actions": to("actions", values.list_of(values.text))})
_USER = {"name": _name, "db": _db, "roles": _grants, "passwordSecretRef": _reference}
_ROLE = {
    "role": _name,
    "db": _db,
    "roles": _grants,
    "privileges": each("privileges", _privilege),
    "authenticationRestrictions": refused("they are not taken from the file. Give them in mongodb_roles."),
}
users = each("users", _checked(section(_USER), user_options))
roles = each("roles", _checked(section(_ROLE), role_options))
