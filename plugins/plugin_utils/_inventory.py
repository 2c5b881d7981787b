"""Reads a host's `mongodb_*` variables as plain JSON values."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._base import bounds
from ..module_utils._base.data import Json
from ..module_utils._base.errors import InputError
from ..module_utils._base.values import is_on, suggestion
from ..module_utils._cluster.spec import variables
from ._caller import own_tags

_PERCONA_CR = "mongodb_percona_cr"
# Only what looks like a variable's name is shown, since Jinja also takes a part of a password for one.
_UNDEFINED = re.compile(r"'([a-z][a-z0-9]*(?:_[a-z0-9]+)+)' is undefined")
_IF_LITERAL = "If it holds a script or a password with '{{', '{%' or '{#', tag that text !unsafe."


def plain(value: Any) -> Any:
    """Without Ansible's lazy, tagged and vaulted types."""

    def convert(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {str(key): convert(item[key]) for key in item}
        if isinstance(item, list | tuple):
            return [convert(entry) for entry in item]
        return item if item is None or isinstance(item, str | int | float) else str(item)

    return json.loads(json.dumps(convert(value)))


class Inventory:
    def __init__(self, host_variables: Mapping[str, Any], render: Callable[[Any], Any]) -> None:
        self._variables, self._render = host_variables, render

    def read(self, key: str) -> Any:
        name = variables.PREFIX + key
        # Rendering writes out every alias.
        bounds.check(self._variables.get(name), name)
        try:
            return plain(self._render(self._variables[name])) if name in self._variables else None
        except AnsibleError as error:
            if undefined := _UNDEFINED.search(str(error)):
                raise InputError(name, f"it uses the variable {undefined[1]}, which is not defined.") from None
            # Ansible quotes the text that it stumbled over.
            detail = f"({type(error).__name__})" if key in variables.SECRET_VARIABLES else str(error).strip()
            raise InputError(name, f"Ansible could not render it: {detail} {_IF_LITERAL}") from None

    def identity(self) -> Json:
        given, host = {key: self.read(key) for key in ("name", "namespace")}, self._host()
        if path := self._percona_file():
            from ..module_utils._percona import convert

            return convert.identity(_documents(path), str(path), given, host)
        return given | {"name": given["name"] or host}

    def check_spelling(self) -> None:
        variables.reject_near_misses(self._variables)

    def check_restore_variables(self) -> None:
        variables.reject_unknown_restore(self._variables)

    def spec(self) -> Json:
        self.check_spelling()
        given = {key: self.read(key) for key in variables.SPEC_VARIABLES}
        if "operatorless_tags" in self._variables:
            tags = (own_tags(self._variables[name]) for name in ("ansible_run_tags", "ansible_skip_tags"))
            given["only"] = variables.within_tags(given["only"], *tags)
        if not (path := self._percona_file()):
            return given | self.identity() | self._other_sites(given["sites"])
        from ..module_utils._percona import convert

        conversion = convert.convert(_documents(path), str(path), given, self.read("percona_ignore"), self._host())
        for warning in conversion.warnings:
            Display().warning(warning)  # Ansible shows each text once in a run.
        return conversion.variables

    def connection(self) -> Json:
        return {option: self.read(key) for key, option in variables.CONNECTION_VARIABLES.items()}

    def _other_sites(self, sites: Any) -> Json:
        if not is_on(sites):
            return {}
        from ..module_utils._features.sites.spec import PATH, site_options

        everyone, hosts = self._variables["hostvars"], {}
        for host in (entry["host"] for entry in site_options(sites, PATH) if entry["host"] != self._host()):
            if host not in everyone:
                raise InputError(PATH, f"the inventory has no host {host}. {suggestion(host, list(everyone))}")
            theirs = Inventory(everyone[host], lambda rendered: rendered)
            try:
                given = {key: theirs.read(key) for key in variables.SITE_VARIABLES} | theirs.identity()
                hosts[host] = {"variables": given, "connection": theirs.connection()}
            except (AnsibleError, InputError) as error:
                raise InputError(
                    PATH, f"Ansible could not render the variables of {host} ({type(error).__name__})."
                ) from None
        return {variables.OTHER_SITES: {"here": self._host(), "hosts": hosts}}

    def _host(self) -> str:
        return str(plain(self._variables["inventory_hostname"]))

    def _percona_file(self) -> Path | None:
        written = self.read("percona_cr")
        if not is_on(written):
            return None
        if not isinstance(written, str) or "\n" in written.strip():
            raise InputError(_PERCONA_CR, "expected the path of a file, not its content.")
        folders = [*filter(None, map(self._variables.get, ("inventory_dir", "playbook_dir"))), Path.cwd()]
        try:
            path = Path(written.strip()).expanduser()
            tried = list(dict.fromkeys(Path(str(folder), path).resolve() for folder in folders))
            found = [candidate for candidate in tried if candidate.is_file()]
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(_PERCONA_CR, f"this path cannot be followed: {error}") from None
        if not found:
            raise InputError(_PERCONA_CR, f"there is no file {' or '.join(map(str, tried))} on the control host.")
        if len(found) > 1:
            raise InputError(_PERCONA_CR, f"it could mean {' or '.join(map(str, found))}. Give the whole path.")
        return found[0]


def _documents(path: Path) -> list[Any]:
    # Only on use, here and above, since every start would pay for it.
    from ..module_utils._base.documents import MOST_BYTES, documents

    try:
        with path.open("rb") as file:
            return documents(file.read(MOST_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(_PERCONA_CR, f"{path} cannot be read: {error.strerror}.") from None
