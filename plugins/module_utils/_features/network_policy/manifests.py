"""The NetworkPolicies that say who may connect to a cluster's servers."""

from __future__ import annotations

from ..._base.data import Json
from ..._model.cluster import Cluster
from ..._model.component import Component, Kind
from ..._model.kubernetes import meta
from ..monitoring.manifests import EXPORTER_PORT
from ..tls.manifests.reloading import RELOADER_PORT

# As the Prometheus operator and Prometheus's own Helm chart label their pods.
_PROMETHEUS = [{"namespaceSelector": {}, "podSelector": {"matchLabels": {"app.kubernetes.io/name": "prometheus"}}}]


def policy_names(cluster: Cluster) -> tuple[str, str]:
    return cluster.plain_name, f"{cluster.plain_name}-clients"


def network_policies(cluster: Cluster, options: Json) -> list[Json]:
    """Policies add up. The clients' comes first, so that they are never shut out in between."""
    servers = meta.kinds_selector(cluster, *Kind)
    members = [{"podSelector": meta.kinds_selector(cluster, *Kind, "backup")}, *options.get("members", [])]
    rules = [_rule(members, *(one.port for one in cluster.components))]
    if cluster.monitoring and (scrapers := options.get("prometheus", _PROMETHEUS)):
        rules.append(_rule(scrapers, EXPORTER_PORT, *[RELOADER_PORT] * (cluster.tls.auto_reload is not None)))
    clients = [{"podSelector": meta.kinds_selector(cluster, "addon")}, *options.get("clients", [])]
    inner, outer = policy_names(cluster)
    return [
        _policy(cluster, outer, _entrance(cluster, cluster.entrance), [_rule(clients, cluster.entrance.port)]),
        _policy(cluster, inner, servers, rules),
    ]


def _entrance(cluster: Cluster, component: Component) -> Json:
    return {"matchLabels": meta.component_selector(cluster, component)}


def _rule(peers: list[Json], *ports: int) -> Json:
    return {"from": peers, "ports": [{"protocol": "TCP", "port": port} for port in sorted(set(ports))]}


def _policy(cluster: Cluster, name: str, selector: Json, rules: list[Json]) -> Json:
    spec = {"podSelector": selector, "policyTypes": ["Ingress"], "ingress": rules}
    return meta.resource("NetworkPolicy", name, meta.cluster_labels(cluster), spec=spec)
