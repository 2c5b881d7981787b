"""A member group's `expose`."""

from __future__ import annotations

import ipaddress
import re
from contextlib import suppress

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._model.component import Exposure
from ..tls.spec import certificate_name

_port = values.integer(1, 65535)
expose_options = values.switch(
    {
        "type": values.choice("ClusterIP", "NodePort", "LoadBalancer"),
        "host": values.text,
        "advertise": values.boolean,
        "port": _port,
        "node_port": _port,
        "labels": values.user_labels,
        "annotations": values.annotations_,
        "load_balancer_class": values.text,
        "load_balancer_source_ranges": values.words(values.network),
        "external_traffic_policy": values.choice("Cluster", "Local"),
    }
)
_ONLY_FOR = {
    "node_port": ("NodePort", "LoadBalancer"),
    "external_traffic_policy": ("NodePort", "LoadBalancer"),
    "load_balancer_class": ("LoadBalancer",),
    "load_balancer_source_ranges": ("LoadBalancer",),
}


def build_exposures(options: Json, names: list[str], routers: bool, port: int, path: str) -> tuple[Exposure, ...]:
    """`names` are those of the Services."""
    options = {"type": "ClusterIP"} | options
    for key, types in _ONLY_FOR.items():
        if key in options and options["type"] not in types:
            raise InputError(f"{path}.{key}", f"it needs the type {' or '.join(types)}.")
    if "port" in options and "host" not in options:
        raise InputError(f"{path}.port", "it is the port of the outside address, and so goes with host.")
    if options.get("advertise") and "host" not in options:
        raise InputError(f"{path}.advertise", "it needs host, which is the name to advertise.")
    by_node = options["type"] == "NodePort" and "port" not in options
    if by_node and "host" in options and "node_port" not in options:
        raise InputError(path, "give node_port too, since the outside address must be known beforehand.")
    exposures, advertised = [], options.get("advertise", False) and not routers
    for ordinal, name in enumerate(names):
        node_port = _port(options["node_port"] + ordinal, f"{path}.node_port") if "node_port" in options else None
        address = ""
        if "host" in options:
            host = _host(_filled(options["host"], name, ordinal), routers or advertised, f"{path}.host")
            address = f"{host}:{node_port if by_node else options.get('port', port)}"
        annotations = {key: _filled(text, name, ordinal) for key, text in options.get("annotations", {}).items()}
        own = options | {"annotations": annotations}
        exposures.append(Exposure(name, None if routers else name, own, node_port, address, advertised))
    return tuple(exposures)


def _filled(text: str, name: str, ordinal: int) -> str:
    return text.replace("{pod}", name).replace("{ordinal}", str(ordinal))


def _host(text: str, may_be_ip: bool, path: str) -> str:
    if re.fullmatch(r"[^:]+:[0-9]+", text.strip()):
        raise InputError(path, f"'{text}' has a port. Give that as port, or as node_port.")
    with suppress(ValueError):
        address = ipaddress.ip_address(text.strip())
        if not may_be_ip:
            raise InputError(path, "a member tells outside clients by the DNS name that they dial. Use one.")
        return f"[{address}]" if address.version == 6 else str(address)
    return str(values.dns_name(certificate_name(text, path), path))
