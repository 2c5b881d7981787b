"""Reads a host's `mongodb_*` variables as plain JSON values."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._data import Json
from ..module_utils._errors import InputError
from ..module_utils._spec import bounds, variables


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
            # Ansible quotes the text that it stumbled over.
            detail = f"({type(error).__name__})" if key in variables.SECRET_VARIABLES else str(error).strip()
            raise InputError(
                name,
                f"Ansible could not render it: {detail} "
                "If it holds a script or a password with '{{', '{%' or '{#', tag that text !unsafe.",
            ) from None

    def identity(self) -> Json:
        return {
            "name": self.read("name") or plain(self._variables["inventory_hostname"]),
            "namespace": self.read("namespace"),
        }

    def check_spelling(self) -> None:
        variables.reject_near_misses(self._variables)

    def spec(self) -> Json:
        self.check_spelling()
        keys = (*variables.SPEC_VARIABLES, *variables.UNSUPPORTED_VARIABLES)
        return {key: self.read(key) for key in keys} | self.identity()

    def connection(self) -> Json:
        return {option: self.read(key) for key, option in variables.CONNECTION_VARIABLES.items()}
