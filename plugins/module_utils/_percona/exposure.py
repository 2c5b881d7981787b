"""`expose` and `splitHorizons`."""

from __future__ import annotations

import re
from typing import Any

from .._base import values
from .._base.data import Json, dig
from .._features.members.spec.configuration import port
from .rules import Place, Rule, enabled, left_out, no_effect, section, to, warned

_type = to("type", values.choice("ClusterIP", "NodePort", "LoadBalancer"))
_OUTSIDE = ("NodePort", "LoadBalancer")
_FIELDS: dict[str, Rule] = {
    "enabled": no_effect,
    **dict.fromkeys(("exposeType", "type"), _type),
    **dict.fromkeys(("serviceLabels", "labels"), to("labels", values.user_labels)),
    **dict.fromkeys(("serviceAnnotations", "annotations"), to("annotations", values.annotations_)),
    "loadBalancerClass": to("load_balancer_class", values.text),
    "loadBalancerSourceRanges": to("load_balancer_source_ranges", values.list_of(values.text)),
    "externalTrafficPolicy": to("external_traffic_policy", values.choice("Cluster", "Local")),
    "internalTrafficPolicy": warned("left out, since there is no such option.", "Cluster"),
    "externalDNS": warned(
        "left out. Give external-dns its annotation in expose.annotations, where {pod} is filled in."
    ),
    "nodePort": to("node_port", values.integer(1, 65535)),
    "servicePerPod": left_out,
}
_ONLY_FOR = {
    "loadBalancerClass": _OUTSIDE[1:],
    "loadBalancerSourceRanges": _OUTSIDE[1:],
    "externalTrafficPolicy": _OUTSIDE,
    "nodePort": _OUTSIDE,
}


def _service(value: Any, at: Place) -> Json:
    kind = dig(value, "type") or dig(value, "exposeType") or "ClusterIP"
    idle = warned(f"left out, since it has no effect on a {kind} Service.")
    return {"type": "ClusterIP"} | section(
        _FIELDS | {key: idle for key, kinds in _ONLY_FOR.items() if kind not in kinds}
    )(value, at)


def members(value: Any, at: Place) -> Json:
    return {"expose": _service(value, at)} if enabled(value, at) else {}


def routers(value: Any, at: Place) -> Json:
    options = _service(value, at)
    if options == {"type": "ClusterIP"}:
        return {}
    at.warn(f"this Service is named {at.name}-mongos-exposed. {at.name}-mongos is for clients inside Kubernetes.")
    return {"expose": options}


def horizons(value: Any, at: Place, group: Json, service: str, alone: bool) -> Json:
    """We have one horizon, whose hosts follow a pattern. `service` starts the pods' names in the file."""
    given = values.mapping_of(values.text, values.mapping_of(values.text, values.text))(value, at.path)
    hosts = [list(given.get(f"{service}-{ordinal}", {}).values()) for ordinal in range(group.get("size", 3))]
    if alone and "expose" in group and all(len(own) == 1 for own in hosts):
        first = hosts[0][0]
        for pattern in (f"{first[: zero.start()]}{{ordinal}}{first[zero.end() :]}" for zero in re.finditer("0", first)):
            host, _colon, number = pattern.partition(":")
            if "{" in host and all(own == [pattern.replace("{ordinal}", str(n))] for n, own in enumerate(hosts)):
                outside = values.integer(1, 65535)(number or port(group.get("configuration", {})), at.path)
                return {"expose": {"host": host, "port": outside}}
    return at.warn("left out. Set expose.host, which gives one horizon whose hosts differ by {pod} or {ordinal}.")
