"""Compares what we ask for with what the API server stored, which adds defaults and respells quantities."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._base.quantity import parse_quantity

_HOLDS_QUANTITIES = ("requests", "limits", "overhead")
_IS_QUANTITY = ("sizeLimit", "divisor")
# The lists that Kubernetes merges by key, so that others may own entries beside ours.
_LIST_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), ("name",)),
    "volumeMounts": ("mountPath",),
    "ports": ("port", "containerPort", "protocol"),
    "hostAliases": ("ip",),
    "topologySpreadConstraints": ("topologyKey", "whenUnsatisfiable"),
}
# Here false or zero is a setting of its own. Elsewhere the server drops it as the default.
_ZERO_MATTERS = ("automountServiceAccountToken", "enableServiceLinks", "allowPrivilegeEscalation", "replicas")


def canonical(value: Any, key: str = "", parent: str = "") -> Any:
    """The same value for every spelling of a quantity."""
    if isinstance(value, dict):
        return {name: canonical(item, name, key) for name, item in value.items()}
    if isinstance(value, list):
        return [canonical(item, key, parent) for item in value]
    if parent in _HOLDS_QUANTITIES or key in _IS_QUANTITY:
        amount = parse_quantity(value)
        return value if amount is None else str(amount)
    return value


def differences(wanted: Any, live: Any) -> list[str]:
    """The paths of our fields that the live object lacks or has otherwise."""
    return list(_differences(canonical(wanted), canonical(live), ""))


def _differences(wanted: Any, live: Any, path: str) -> Iterator[str]:
    key = path.rpartition(".")[2]
    if live is None:
        if wanted or key in _ZERO_MATTERS:
            yield path
    elif isinstance(wanted, dict) and isinstance(live, dict):
        for name, item in wanted.items():
            yield from _differences(item, live.get(name), f"{path}.{name}" if path else name)
    elif isinstance(wanted, list) and isinstance(live, list):
        if key not in _LIST_KEYS and len(wanted) != len(live):
            yield path
        else:
            for name, item, counterpart in _pairs(wanted, live, key):
                yield from _differences(item, counterpart, f"{path}[{name}]")
    elif wanted != live:
        yield path


def shaped_like(live: Any, wanted: Any, key: str = "") -> Any:
    """The live value cut down to what a diff against `wanted` should show."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return {name: shaped_like(live[name], item, name) for name, item in wanted.items() if name in live}
    if isinstance(wanted, list) and isinstance(live, list) and (key in _LIST_KEYS or len(wanted) == len(live)):
        return [shaped_like(found, item) for _name, item, found in _pairs(wanted, live, key) if found is not None]
    return live


def _pairs(wanted: list[Any], live: list[Any], key: str) -> Iterator[tuple[object, Any, Any]]:
    def identity(item: dict[str, Any]) -> str:
        return " ".join(str(item[field]) for field in _LIST_KEYS[key] if item.get(field) not in (None, "TCP"))

    if key in _LIST_KEYS:
        keyed = {identity(item): item for item in live}
        return ((identity(item), item, keyed.get(identity(item))) for item in wanted)
    return ((index, item, live[index]) for index, item in enumerate(wanted))
