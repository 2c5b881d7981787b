"""Plans a cluster's NetworkPolicies."""

from __future__ import annotations

from ..._base.data import Json, name_of
from ..._model.cluster import Cluster
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, creation, ensure, remove, title
from ..._model.record import read_record
from ..._model.steps import Apply, Step
from .manifests import network_policies, policy_names


def plan_network_policy(objects: Objects, cluster: Cluster) -> list[Step]:
    record = read_record(objects, cluster)
    if cluster.network_policy is None:
        gone = [step for live in live_policies(objects, cluster) for step in remove(live, "anybody may connect")]
        return [*gone, *record.note("record that there is no network policy", network_policy=False)]
    steps = record.note("record that there is a network policy", network_policy=True)
    for wanted in network_policies(cluster, cluster.network_policy):
        steps += ensure(objects, cluster.name, wanted) or _exact(objects, wanted)
    return steps


def _exact(objects: Objects, wanted: Json) -> list[Apply]:
    """A port or selector that was added to a rule changes whom it admits, though no field of ours differs."""
    live = objects.get("NetworkPolicy", name_of(wanted))
    if live is None or live["spec"]["ingress"] == wanted["spec"]["ingress"]:
        return []
    return [Apply(f"update {title(live)}: ingress", creation(wanted).wanted, live)]


def live_policies(objects: Objects, cluster: Cluster) -> list[Json]:
    """By the record first, so that a cluster without any needs no right to this kind."""
    names = policy_names(cluster) if read_record(objects, cluster).network_policy else ()
    return [
        live for name in names if (live := objects.get("NetworkPolicy", name)) and meta.is_owned(live, cluster.name)
    ]


def policy_warnings(cluster: Cluster) -> list[str]:
    if cluster.network_policy is None:
        return []
    clients, found = cluster.network_policy.get("clients", []), []
    exposed = [one.service for one in cluster.entrance.exposures if one.options["type"] != "ClusterIP"]
    if exposed and not any("ipBlock" in peer for peer in clients):
        found.append(f"mongodb_network_policy.clients has no ipBlock, so no client can come in through {exposed[0]}.")
    # It may have lost its only label to an undefined variable.
    return found + [
        f"mongodb_network_policy.clients[{index}] has no label, so it admits every pod in "
        f"{'every' if 'namespaceSelector' in peer else 'the'} namespace."
        for index, peer in enumerate(clients)
        if not any(peer.values())
    ]
