"""`mongodb_network_policy`."""

from __future__ import annotations

from typing import Any

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError

# Strict, because a selector that has lost a misspelt field selects everything.
_expression = values.options(
    {
        "key": values.text,
        "operator": values.choice("In", "NotIn", "Exists", "DoesNotExist"),
        "values": values.list_of(values.label_value),
    },
    required=["key", "operator"],
)
_selector = values.options({"match_labels": values.labels, "match_expressions": values.list_of(_expression)})
_block = values.options({"cidr": values.network, "except": values.words(values.network)}, required=["cidr"])
_peer_options = values.options({"pod_selector": _selector, "namespace_selector": _selector, "ip_block": _block})


@values.accepts(like=_peer_options)
def _peer(value: Any, path: str) -> Json:
    given: Json = _peer_options(value, path)
    if not given or ("ip_block" in given and len(given) > 1):
        raise InputError(path, "give podSelector, namespaceSelector or both, or else ipBlock alone.")
    return {_camel(kind): _as_stored(fields) for kind, fields in given.items()}


def _as_stored(fields: Json) -> Json:
    """The API server drops what is empty."""
    return {
        _camel(key): list(map(_as_stored, item)) if key == "match_expressions" else item
        for key, item in fields.items()
        if item
    }


def _camel(key: str) -> str:
    first, *others = key.split("_")
    return first + "".join(map(str.title, others))


network_policy_options = values.switch(dict.fromkeys(("clients", "prometheus", "members"), values.list_of(_peer)))
