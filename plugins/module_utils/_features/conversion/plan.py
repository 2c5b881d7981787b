"""Plans how a replica set becomes the first shard of a cluster."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import InputError
from ..._model.cluster import Cluster
from ..._model.component import Component, Part
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import component_pods, runs_image
from ..._model.record import Record
from ..._model.reports import Reports, Sharding, current_primary
from ..._model.rights import TUNNEL
from ..._model.steps import Step
from ..._model.unfinished import Conversion
from ..._model.versions import series
from ..sharding.plan import add_shard

_PATH = "mongodb_mongos"
_AFTERWARDS = "Shard the cluster in a deploy of its own."


@dataclass(frozen=True)
class CopyAccounts(Step):
    rights = TUNNEL


def first_shard(cluster: Cluster) -> Component:
    return cluster.replsets[-1]


def check_inventory(cluster: Cluster, record: Record) -> None:
    """For one that is sharded while its cluster is not yet."""
    shards = [one for one in cluster.components if one.part is Part.REPLSETS]
    if len(shards) > 1:
        raise InputError(
            "mongodb_replsets",
            f"the layout of cluster {cluster.name} is 'replica set', and it can become 'sharded' only with that one "
            "shard. Set mongodb_mongos: {} and deploy, move the clients to the routers, and then add the others.",
        )
    if cluster.spans or cluster.sites or cluster.layout.source:
        raise InputError(_PATH, "a replica set that was adopted, or has members elsewhere, cannot become sharded.")
    if cluster.network_policy is not None:
        raise InputError(
            "mongodb_network_policy",
            "in a sharded cluster it shuts clients out of the shard. Turn it off until they use the routers.",
        )
    if not record.find(Conversion) and cluster.name not in cluster.limits.confirm:
        raise InputError(
            _PATH,
            f"the layout of cluster {cluster.name} is 'replica set' and cannot become 'sharded' unasked, since that "
            f"cannot be taken back. Put it back, or go ahead with -e mongodb_confirm={cluster.name}.",
        )


def check_beginning(objects: Objects, cluster: Cluster, reports: dict[str, Reports]) -> None:
    shard = first_shard(cluster)
    if not {*Part} <= cluster.limits.only:
        raise InputError("mongodb_only", "a replica set becomes sharded only in a deploy of every part.")
    if not (primary := current_primary(reports[shard.name])):
        raise InputError(_PATH, f"{shard.service} has no primary. Mend that first. {_AFTERWARDS}")
    if not all(runs_image(pod, cluster.image) for pod in component_pods(objects, cluster, shard).values()):
        raise InputError("mongodb_image", f"{shard.service} does not run it yet. Roll it out first. {_AFTERWARDS}")
    report = reports[shard.name][primary]
    if (version := report.compatibility.get("version")) and series(version) != series(report.version):
        raise InputError(
            "mongodb_feature_compatibility_version",
            f"it is {version}, and new config servers would raise it to their own. Raise it first. {_AFTERWARDS}",
        )
    if report.write_concern and cluster.default_write_concern not in (None, report.write_concern):
        raise InputError("mongodb_default_write_concern", f"a shard must join with the one that it has. {_AFTERWARDS}")


def plan_conversion(cluster: Cluster, record: Record, sharding: Sharding) -> list[Step]:
    """Once the config servers and the routers run, and the members have restarted as a shard's."""
    shard = first_shard(cluster)
    text = f"copy the users, the roles and the default concerns of {shard.service} to the config servers"
    steps: list[Step] = [CopyAccounts(text, component=shard.name)]
    steps += [] if shard.set_name in sharding.draining else [add_shard(shard, irreversible=True)]
    return steps + record.end("record that clients are to use the routers", Conversion(), converted=True)


def conversion_warnings(cluster: Cluster) -> list[str]:
    shard, routers = first_shard(cluster), cluster.entrance
    found = [
        f"Clients of {shard.service} need no change during this run, at whose end the connection Secrets name the "
        f"routers. Before you shard a collection, add a shard or change a password, every client must connect to "
        f"{','.join(routers.seeds)}, with the same login and without replicaSet."
    ]
    earlier = "Earlier backups restore only into a replica set, so take one when this run has ended."
    return found + [earlier] * bool(cluster.backup)
