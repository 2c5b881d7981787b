"""The Services that lead to a member, or to the routers, from outside."""

from __future__ import annotations

from ..._base.data import Json, merged, without_nulls
from ..._model.cluster import Cluster
from ..._model.component import Component, Exposure
from ..._model.kubernetes import meta


def exposing_service(cluster: Cluster, component: Component, exposure: Exposure) -> Json:
    options, selector = exposure.options, meta.component_selector(cluster, component)
    spec = {
        "type": options["type"],
        "ports": [{"name": "mongodb", "port": component.port, "appProtocol": "mongo", "nodePort": exposure.node_port}],
        "loadBalancerClass": options.get("load_balancer_class"),
        "loadBalancerSourceRanges": options.get("load_balancer_source_ranges"),
        "externalTrafficPolicy": options.get("external_traffic_policy"),
    }
    if exposure.pod:  # Drivers judge a member by what it says, and sooner than a probe does.
        spec |= {"selector": selector | {"statefulset.kubernetes.io/pod-name": exposure.pod}}
        spec |= {"publishNotReadyAddresses": True}
    else:  # A cursor or a transaction lives on one router.
        spec |= {"selector": selector, "sessionAffinity": "ClientIP"}
    labels = meta.cluster_labels(cluster) | options.get("labels", {}) | {meta.EXPOSES: component.name}
    service = meta.resource("Service", exposure.service, labels, spec=without_nulls(spec))
    return merged(service, {"metadata": {"annotations": options["annotations"]}})
