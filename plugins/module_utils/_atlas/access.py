"""Decides which Atlas is meant, and with which credentials. Those that were named are never swapped for others."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from .._base import values
from .._base.data import Json
from .._base.errors import Failure, InputError
from .._model.kubernetes.secrets import secret_value
from .model import Deployment, SecretRef
from .spec import variable

_COMMERCIAL, _GOVERNMENT = "https://cloud.mongodb.com", "https://cloud.mongodbgov.com"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# In each source, a service account comes before API keys.
_OPTIONS = (("client_id", "client_secret"), ("public_key", "private_key"))
_SECRET_KEYS = (("clientId", "clientSecret"), ("publicApiKey", "privateApiKey"))
_ENVIRONMENT = (
    ("MONGODB_ATLAS_CLIENT_ID", "MONGODB_ATLAS_CLIENT_SECRET"),
    ("MONGODB_ATLAS_PUBLIC_API_KEY", "MONGODB_ATLAS_PRIVATE_API_KEY"),
    ("MONGODB_ATLAS_PUBLIC_KEY", "MONGODB_ATLAS_PRIVATE_KEY"),
)


@dataclass(frozen=True)
class Site:
    url: str
    government: bool
    loopback: bool


@dataclass(frozen=True)
class Login:
    oauth: bool
    name: str = field(repr=False)
    secret: str = field(repr=False)
    source: str


def resolve_site(options: Json, environment: Mapping[str, str]) -> Site:
    government = values.boolean(options.get("government") or False, variable("government"))
    path = variable("base_url") if options.get("base_url") else "MONGODB_ATLAS_BASE_URL"
    url = str(options.get("base_url") or environment.get(path) or (_GOVERNMENT if government else _COMMERCIAL))
    url = url.strip().rstrip("/").removesuffix("/api/atlas/v2")
    if not re.fullmatch(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:[0-9]{1,5})?(/[\w./-]*)?", url):
        raise InputError(path, f"expected an address such as {_COMMERCIAL}, with no login or query in it.")
    host = urlsplit(url).hostname or ""
    if url.startswith("http:") and host not in _LOOPBACK:
        raise InputError(path, "over http the credentials would travel in the clear. Use https.")
    if government and url == _COMMERCIAL:
        raise InputError(path, f"it is the commercial Atlas, but {variable('government')} is true.")
    return Site(url, government or host.endswith(".mongodbgov.com"), host in _LOOPBACK)


def resolve_login(
    spec: Deployment, options: Json, environment: Mapping[str, str], read: Callable[[SecretRef], Json | None]
) -> Login:
    named = {variable(option): options.get(option) for pair in _OPTIONS for option in pair}
    if login := _login(named, tuple((variable(name), variable(secret)) for name, secret in _OPTIONS), ""):
        return login
    if spec.own_credentials:
        return _from_secret(spec.own_credentials, read)
    if login := _login(environment, _ENVIRONMENT, " in the environment"):
        return login
    if spec.global_credentials:
        return _from_secret(spec.global_credentials, read)
    raise Failure(
        "There are no credentials for Atlas. Set mongodb_atlas_client_id and mongodb_atlas_client_secret, or "
        "mongodb_atlas_public_key and mongodb_atlas_private_key, or the same in capitals in the environment, or name "
        "a Secret in mongodb_atlas_credentials_secret."
    )


def _from_secret(reference: SecretRef, read: Callable[[SecretRef], Json | None]) -> Login:
    live, title = read(reference), f"Secret {reference.namespace}/{reference.name}"
    if live is None:
        raise InputError(reference.path, f"there is no {title}. Create it first.")
    login = _login({key: secret_value(live, key) for key in live.get("data", {})}, _SECRET_KEYS, f" in {title}")
    if login is None:
        raise InputError(reference.path, f"{title} needs clientId and clientSecret, or publicApiKey and privateApiKey.")
    return login


def _login(source: Mapping[str, object], pairs: tuple[tuple[str, str], ...], where: str) -> Login | None:
    for pair in pairs:
        name, secret = found = [str(source.get(key) or "").strip() for key in pair]
        if not any(found):
            continue
        for key, other, value in zip(pair, reversed(pair), found, strict=True):
            if not value:
                raise InputError(key + where, f"it is missing, though {other} is set.")
            if not re.fullmatch(r"[!#-~]+", value):
                raise InputError(key + where, "it holds a space, a quote or another character that no Atlas key has.")
        return Login(pair is pairs[0], name, secret, f"{' and '.join(pair)}{where}")
    return None
