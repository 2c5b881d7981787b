"""One context of a kubeconfig. The library drops fields and failures, and merges unlike kubectl, so we read it."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .._base.data import Json
from .._base.errors import Failure
from .exec_plugin import ExecPlugin
from .login import Login, Pem, PlainLogin, Tls, basic, bearer

_TOLD_TO_PLUGINS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _Unusable(Exception):
    """Why a kubeconfig cannot be used. It quotes no credential."""


@dataclass(frozen=True, repr=False)
class File:
    content: Json = field(default_factory=dict)
    path: Path | None = None  # An inline kubeconfig has none.

    def save(self) -> None:
        if self.path:
            self.path.write_text(yaml.safe_dump(self.content))


@dataclass(frozen=True, repr=False)
class Entry:
    """A context, a cluster or a user."""

    fields: Json = field(default_factory=dict)
    file: File = field(default_factory=File)

    @property
    def folder(self) -> Path:
        """What its paths are relative to."""
        return self.file.path.absolute().parent if self.file.path else Path()

    def text(self, key: str) -> str:
        return str(self.fields.get(key) or "")

    def pem(self, key: str) -> Pem | None:
        if data := self.fields.get(f"{key}-data"):
            return base64.b64decode(data)
        return self.folder / self.text(key) if self.text(key) else None


@dataclass(frozen=True, repr=False)
class Context:
    cluster: Entry = field(default_factory=Entry)
    user: Entry = field(default_factory=Entry)
    missing_user: str | None = None
    persist: bool = False
    name: str = ""

    def login(self, tls: Tls) -> Login:
        user, provider = self.user, self.user.fields.get("auth-provider")
        # Plain HTTP, as to `kubectl proxy`, needs no user.
        if self.missing_user and not self.cluster.text("server").startswith("http://"):
            raise _Unusable(f"it has no user '{self.missing_user}', which its context names.")
        if provider and (from_provider := _from_provider(provider, user.file.save if self.persist else None)):
            return PlainLogin(from_provider, tls.context())
        if user.text("token"):
            return PlainLogin(lambda: bearer(user.text("token")), tls.context())
        if user.text("tokenFile"):
            return PlainLogin(lambda: _from_file(user.folder / user.text("tokenFile")), tls.context())
        if plugin := user.fields.get("exec"):
            if not (plugin.get("command") and plugin.get("apiVersion")):
                raise _Unusable("its exec plugin needs a command and an apiVersion.")
            return ExecPlugin(plugin, user.folder, self._cluster_for_plugins(), tls)
        if user.text("username"):
            return PlainLogin(lambda: basic(user.text("username"), user.text("password")), tls.context())
        if provider and not tls.certificate:
            raise _Unusable(f"its auth-provider '{provider.get('name')}' gives no token. Use an exec plugin.")
        return PlainLogin(lambda: None, tls.context())

    def _cluster_for_plugins(self) -> Json:
        fields = self.cluster.fields
        shown = {key: fields[key] for key in _TOLD_TO_PLUGINS if key in fields}
        if ca := self.cluster.pem("certificate-authority"):
            content = ca.read_bytes() if isinstance(ca, Path) else ca
            shown["certificate-authority-data"] = base64.b64encode(content).decode()
        for item in fields.get("extensions") or []:
            if item["name"] == _PLUGIN_EXTENSION:
                shown["config"] = item["extension"]
        return shown


@contextmanager
def reading(options: Json) -> Iterator[Context]:
    """What the block finds amiss in the context's fields is reported without quoting them."""
    source = options.get("kubeconfig") or os.environ.get("KUBECONFIG") or "~/.kube/config"
    inline = isinstance(source, dict) or "\n" in source
    name = "the inline kubeconfig" if inline else f"the kubeconfig {source}"
    named = [] if inline else [Path(part).expanduser() for part in source.split(os.pathsep)]
    paths = [path for path in named if path.is_file()]
    if not (inline or paths):
        raise Failure(
            f"There is no kubeconfig at {source}. Set mongodb_kubeconfig or KUBECONFIG, "
            "or K8S_AUTH_HOST with K8S_AUTH_API_KEY."
        )
    try:
        if inline:
            files = [File(source if isinstance(source, dict) else _parse(source, "it"))]
        else:
            files = [File(_parse(path.read_bytes(), str(path)), path) for path in paths]
        yield _context(files, options.get("context"), bool(options.get("persist_config")))
    except (_Unusable, OSError) as error:
        raise Failure(f"Cannot use {name}: {error}") from error
    except (yaml.YAMLError, TypeError, ValueError, AttributeError, KeyError) as error:
        # These quote the text, which holds credentials.
        raise Failure(f"Cannot use {name}: it is not a well-formed kubeconfig.") from error


def _parse(text: str | bytes, name: str) -> Json:
    try:
        return yaml.safe_load(text) or {}
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise _Unusable(f"{name} is not well-formed YAML{line}.") from None


def _context(files: list[File], name: str | None, persist: bool) -> Context:
    """As with kubectl, the first file that has a value or an entry decides."""
    name = name or next(filter(None, (file.content.get("current-context") for file in files)), None)
    if not name:
        raise _Unusable("it has no current-context. Set one, or mongodb_context.")
    names = _entry(files, "context", name)
    if names is None:
        raise _Unusable(f"it has no context '{name}'.")
    cluster, user = (_entry(files, kind, names.text(kind)) for kind in ("cluster", "user"))
    if cluster is None:
        raise _Unusable(f"it has no cluster '{names.text('cluster')}', which its context names.")
    return Context(cluster, user or Entry(), None if user else names.text("user"), persist, str(name))


def _entry(files: list[File], kind: str, name: str) -> Entry | None:
    for file in files:
        for item in file.content.get(f"{kind}s") or []:
            if str(item["name"]) == str(name):
                return None if item.get(kind) is None else Entry(item[kind], file)
    return None


def _from_file(path: Path) -> str:
    """Read for every request, since whatever writes such a file also renews it."""
    try:
        token = path.read_text(errors="replace")
    except OSError as error:
        raise Failure(f"Cannot read the kubeconfig's tokenFile {path}: {error.strerror}.") from error
    if not token.strip():
        raise Failure(f"The kubeconfig's tokenFile {path} is empty.")
    return bearer(token)


def _from_provider(provider: Json, save: Callable[[], None] | None) -> Callable[[], str] | None:
    """The forerunner of exec plugins is left to the library, which is shown nothing else."""
    # Importing it takes a tenth of a run that has nothing to change.
    from kubernetes.client import Configuration
    from kubernetes.config import ConfigException
    from kubernetes.config.kube_config import KubeConfigLoader

    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
    }
    settings = Configuration()
    try:
        KubeConfigLoader(config, "only", config_persister=save).load_and_set(settings)
    except ConfigException as error:
        raise _Unusable(error) from error
    # The key's name differs between releases of the library. Reading it renews an expired token.
    key = next(iter(settings.api_key), None)
    return (lambda: bearer(settings.get_api_key_with_prefix(key).removeprefix("Bearer "))) if key else None
