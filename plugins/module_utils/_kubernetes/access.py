"""Decides which API server is meant, and with which credentials. It never falls back to another."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from .._base import values
from .._base.data import Json
from .._base.errors import Failure, InputError
from .._base.task import CONNECTION_OPTIONS
from . import kubeconfig, proxies
from .login import Credential, Login, PlainLogin, Tls, basic, bearer

_SERVER_AND_LOGIN = (
    "host",
    "api_key",
    "username",
    "password",
    "client_cert",
    "client_key",
    "ca_cert",
    "validate_certs",
)


@dataclass(frozen=True, repr=False)
class Access:
    server: str
    tls_server_name: str | None
    login: Login
    impersonation: list[tuple[str, str]]
    proxy: proxies.Proxy | None

    @property
    def route(self) -> str:
        """For messages."""
        return f" through the proxy {self.proxy.address}" if self.proxy else ""

    def headers(self, credential: Credential) -> list[tuple[str, str]]:
        authorization = credential.authorization
        return [*([("Authorization", authorization)] if authorization else []), *self.impersonation]


def resolve(given: Json) -> Access:
    options = _with_environment(given)
    with _context(options) as context:
        return _access(options, context)


def context_name(given: Json) -> str | None:
    """Where there is no kubeconfig, the API server's host."""
    with suppress(Failure), _context(options := _with_environment(given)) as context:
        return _origin(options["host"])[0].rpartition("@")[2] if options.get("host") else context.name
    return given.get("context")


def _context(options: Json) -> AbstractContextManager[kubeconfig.Context]:
    reads = options.get("kubeconfig") or options.get("context") or not options.get("host")
    return kubeconfig.reading(options) if reads else nullcontext(kubeconfig.Context())


def _access(options: Json, context: kubeconfig.Context) -> Access:
    cluster = context.cluster
    server = str(options.get("host") or cluster.text("server")).strip().rstrip("/")
    if not server:
        raise Failure("The kubeconfig's cluster has no server.")
    server = server if "://" in server else f"https://{server}"
    expected = options.get("expected_server")
    if expected and _origin(expected) != _origin(server):
        raise InputError("mongodb_kube_server", f"it is {expected}, but the credentials at hand are for {server}.")
    access = Access(
        server=server,
        tls_server_name=cluster.text("tls-server-name") or None,
        login=_login(options, context, server.startswith("https://")),
        impersonation=_impersonation(options, context.user),
        proxy=proxies.choose(server, options, cluster.text("proxy-url")),
    )
    access.login.credential()  # A login that cannot work fails here, before any request.
    return access


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
    return parts.netloc.lower().removesuffix(":443"), parts.path.rstrip("/")


def _with_environment(given: Json) -> Json:
    options = {name: given[name] for name in CONNECTION_OPTIONS if given.get(name) not in (None, "")}
    # A server named by an option is never mixed with another one's login from the environment.
    shadowed: tuple[str, ...] = ("kubeconfig", "context") if "host" in options else ()
    shadowed += _SERVER_AND_LOGIN if options.keys() & {"kubeconfig", "context"} else ()
    for name, spec in CONNECTION_OPTIONS.items():
        variables = [f"K8S_AUTH_{alias.upper()}" for alias in (name, *spec.get("aliases", []))]
        variable = next((variable for variable in variables if os.environ.get(variable)), None)
        if variable and name not in options and name not in shadowed and spec["type"] != "dict":
            parse = {"bool": values.boolean, "list": values.words(values.text)}.get(spec["type"], values.text)
            options[name] = parse(os.environ[variable], variable)
    for key in CONNECTION_OPTIONS["proxy_headers"]["options"]:
        if value := os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{key.upper()}"):
            options["proxy_headers"] = {key: value} | options.get("proxy_headers", {})
    return options


def _login(options: Json, context: kubeconfig.Context, encrypted: bool) -> Login:
    cluster, user = (context.cluster, context.user) if encrypted else (kubeconfig.Entry(), kubeconfig.Entry())
    files = {name: Path(options[name]) for name in ("ca_cert", "client_cert", "client_key") if name in options}
    verify = options.get("validate_certs", not cluster.fields.get("insecure-skip-tls-verify"))
    tls = Tls(verify, files.get("ca_cert") or cluster.pem("certificate-authority"))
    if not options.keys() & {"api_key", "username", "client_cert"}:
        return context.login(replace(tls, certificate=user.pem("client-certificate"), key=user.pem("client-key")))
    # The kubeconfig's client certificate would win over the token or password that was given.
    tls = replace(tls, certificate=files.get("client_cert"), key=files.get("client_key"))
    if "api_key" in options:
        return PlainLogin(lambda: bearer(options["api_key"]), tls.context())
    if "username" in options:
        return PlainLogin(lambda: basic(options["username"], options.get("password", "")), tls.context())
    return PlainLogin(lambda: None, tls.context())


def _impersonation(options: Json, user: kubeconfig.Entry) -> list[tuple[str, str]]:
    """Each option replaces its own field of the kubeconfig, as kubectl's --as and --as-group do."""
    name = options.get("impersonate_user") or user.text("as")
    wanted = {
        "User": [name] if name else [],
        "Uid": [user.text("as-uid")] if user.text("as-uid") else [],
        "Group": options.get("impersonate_groups") or user.fields.get("as-groups") or [],
    }
    for key, entries in (user.fields.get("as-user-extra") or {}).items():
        wanted[f"Extra-{quote(key, safe='')}"] = entries or []
    if not all(isinstance(entries, list) for entries in wanted.values()):
        raise Failure("The kubeconfig's as-groups, and each value in its as-user-extra, must be a list.")
    headers = [(f"Impersonate-{key}", str(entry)) for key, entries in wanted.items() for entry in entries]
    if headers and not name:
        raise Failure("Impersonation needs a user. Set impersonate_user, or `as` in the kubeconfig.")
    for header, value in headers:
        if not value.isprintable():
            raise Failure(f"{header} cannot be sent: {value!r} holds a control character.")
    return headers
