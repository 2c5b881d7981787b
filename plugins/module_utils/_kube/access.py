"""Decides which API server is meant, and with which credentials. It never falls back to another."""

from __future__ import annotations

import os
import ssl
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import urllib3
import yaml
from kubernetes import client, config
from requests.utils import should_bypass_proxies

from .._data import Json
from .._errors import Failure, InputError
from .._spec import values
from .._task import CONNECTION_OPTIONS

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
    tls: ssl.SSLContext
    tls_server_name: str | None
    authorization: Callable[[], str | None]
    impersonation: list[tuple[str, str]]
    proxy: str | None
    proxy_headers: dict[str, str]

    def headers(self) -> list[tuple[str, str]]:
        authorization = self.authorization()
        return [*([("Authorization", authorization)] if authorization else []), *self.impersonation]


def resolve(given: Json) -> Access:
    options = _with_environment(given)
    settings = client.Configuration()
    # The library spills inline keys to files; they last only until OpenSSL has read them.
    with tempfile.TemporaryDirectory() as folder:
        if options.get("kubeconfig") or options.get("context") or not options.get("host"):
            _load_kubeconfig(options, settings, folder)
        tls = _tls_context(options, settings)
    server = str(options.get("host") or settings.host).strip().rstrip("/")
    server = server if "://" in server else f"https://{server}"
    expected = options.get("expected_server")
    if expected and _origin(expected) != _origin(server):
        raise InputError("mongodb_kube_server", f"it is {expected}, but the credentials at hand are for {server}.")
    proxy = options.get("proxy") or settings.proxy
    impersonation = [("Impersonate-User", options["impersonate_user"])] if "impersonate_user" in options else []
    return Access(
        server=server,
        tls=tls,
        tls_server_name=settings.tls_server_name,
        authorization=lambda: _authorization(options, settings),
        impersonation=impersonation + [("Impersonate-Group", name) for name in options.get("impersonate_groups", [])],
        proxy=None if not proxy or should_bypass_proxies(server, options.get("no_proxy")) else proxy,
        proxy_headers=urllib3.make_headers(**options.get("proxy_headers", {})),
    )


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


def _load_kubeconfig(options: Json, settings: Any, folder: str) -> None:
    source = options.get("kubeconfig") or os.environ.get("KUBECONFIG") or "~/.kube/config"
    common = {"context": options.get("context"), "client_configuration": settings, "temp_file_path": folder}
    inline = isinstance(source, dict) or "\n" in source
    name = "the inline kubeconfig" if inline else f"the kubeconfig {source}"
    if not inline and not any(Path(part).expanduser().is_file() for part in source.split(os.pathsep)):
        raise Failure(
            f"There is no kubeconfig at {source}. Set mongodb_kubeconfig or KUBECONFIG, "
            "or K8S_AUTH_HOST with K8S_AUTH_API_KEY."
        )
    try:
        if inline:
            config.load_kube_config_from_dict(yaml.safe_load(source) if isinstance(source, str) else source, **common)
        else:
            config.load_kube_config(source, persist_config=options.get("persist_config", False), **common)
    except (config.ConfigException, OSError) as error:
        raise Failure(f"Cannot use {name}: {error}") from error
    except (yaml.YAMLError, TypeError, ValueError, AttributeError, KeyError) as error:
        # These quote the text, which holds credentials.
        raise Failure(f"Cannot use {name}: it is not a well-formed kubeconfig.") from error


def _tls_context(options: Json, settings: Any) -> ssl.SSLContext:
    authority = options.get("ca_cert") or settings.ssl_ca_cert
    # A client certificate would win over the token or password that was given.
    own_login = options.keys() & {"api_key", "username", "client_cert"}
    pair = (options.get("client_cert"), options.get("client_key")) if own_login else None
    certificate, key = pair or (settings.cert_file, settings.key_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not options.get("validate_certs", settings.verify_ssl):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authority:
            context.load_verify_locations(authority)
        else:
            context.load_default_certs()
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        files = ", ".join(str(path) for path in (authority, certificate, key) if path)
        raise Failure(f"Cannot load the certificates for the Kubernetes API ({files}): {error}") from error
    return context


def _authorization(options: Json, settings: Any) -> str | None:
    if "api_key" in options:
        return f"Bearer {options['api_key'].strip()}"
    if "username" in options:
        login = f"{options['username']}:{options.get('password', '')}"
        return urllib3.make_headers(basic_auth=login)["authorization"]
    if "client_cert" in options:
        return None
    # This renews an expired token. The key's name differs between releases of the library.
    return next((settings.get_api_key_with_prefix(key) for key in list(settings.api_key)), None)
