"""The way between the keyfile and x509. Two members can log in to each other only if their modes are neighbours.

The pods and their templates say how far it has come, so it can be resumed or turned round at any point.
"""

from __future__ import annotations

from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import cluster_auth_mode, component_pods, component_statefulsets
from ...._model.record import read_record
from ...._model.spec import CLUSTER_AUTH_MODES
from ..spec import MODES_FOR_X509


def present_auth_mode(objects: Objects, cluster: Cluster) -> str:
    """Of two that are in use, the one nearer to the goal. Empty if no server runs, since all then start together."""
    removed, seen = read_record(objects, cluster).removed, set[str]()
    for component in (one for one in cluster.components if one.name not in removed):
        specs = [live["spec"] for live in component_statefulsets(objects, cluster, component).values()]
        seen |= {cluster_auth_mode(spec["template"]) for spec in specs if spec["replicas"]}
        seen |= set(map(cluster_auth_mode, component_pods(objects, cluster, component).values()))
    if seen - {"keyFile"} and cluster.tls.mode not in MODES_FOR_X509:
        raise InputError("mongodb_tls.mode", "members still use x509. First deploy member_auth: keyfile alone.")
    nearest = max if cluster.tls.cluster_auth_mode == "x509" else min
    return nearest(seen, key=CLUSTER_AUTH_MODES.index, default="")


def modes_ahead(cluster: Cluster) -> tuple[str, ...]:
    way = CLUSTER_AUTH_MODES if cluster.tls.cluster_auth_mode == "x509" else CLUSTER_AUTH_MODES[::-1]
    return way[way.index(cluster.cluster_auth_mode) + 1 :]
