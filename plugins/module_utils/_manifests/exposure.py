"""The Services that lead to a member, or to the routers, from outside."""

from __future__ import annotations

from .._data import Json, merged, without_nulls
from .._spec.model import Cluster, Exposure, Unit
from . import meta


def exposing_service(cluster: Cluster, unit: Unit, exposure: Exposure) -> Json:
    options, selector = exposure.options, meta.unit_selector(cluster, unit)
    spec = {
        "type": options["type"],
        "ports": [{"name": "mongodb", "port": unit.port, "appProtocol": "mongo", "nodePort": exposure.node_port}],
        "loadBalancerClass": options.get("load_balancer_class"),
        "loadBalancerSourceRanges": options.get("load_balancer_source_ranges"),
        "externalTrafficPolicy": options.get("external_traffic_policy"),
    }
    if exposure.pod:  # Drivers judge a member by what it says, and sooner than a probe does.
        spec |= {"selector": selector | {"statefulset.kubernetes.io/pod-name": exposure.pod}}
        spec |= {"publishNotReadyAddresses": True}
    else:  # A cursor or a transaction lives on one router.
        spec |= {"selector": selector, "sessionAffinity": "ClientIP"}
    labels = meta.cluster_labels(cluster) | options.get("labels", {}) | {meta.EXPOSES: unit.name}
    service = meta.resource("Service", exposure.service, labels, spec=without_nulls(spec))
    return merged(service, {"metadata": {"annotations": options["annotations"]}})
