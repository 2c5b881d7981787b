"""The ConfigMap in which a cluster keeps what may never change, and what a killed run must hand on."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._data import Json, dig, label
from .._errors import InputError, Refusal
from .._manifests import meta
from .._spec.model import Cluster, Part, Unit
from .objects import Objects, require_owned
from .steps import Apply, Patch, Step

FORMAT = 1


@dataclass(frozen=True)
class Record:
    name: str
    data: dict[str, str]

    def set_id(self, unit: Unit) -> str:
        return self.data.get(f"id.{unit.name}", "")

    def is_removed(self, name: str) -> bool:
        return f"removed.{name}" in self.data

    @property
    def balancer_paused(self) -> bool:
        return "balancer" in self.data

    @property
    def restoring(self) -> bool:
        """A restore has begun to replace the data, and no run has seen it end well."""
        return "restore" in self.data

    def change(self, text: str, data: Json) -> Patch:
        return Patch(text, "ConfigMap", self.name, {"data": data})

    def ensure(self, text: str, data: Json) -> list[Step]:
        """None stands for a key that should be gone."""
        return [self.change(text, data)] if any(self.data.get(key) != data[key] for key in data) else []


def read_record(objects: Objects, cluster: Cluster) -> Record:
    live = objects.get("ConfigMap", cluster.record)
    if live:
        require_owned(live, cluster.name)
    record = Record(cluster.record, dig(live, "data", default={}))
    if record.data.get("format", str(FORMAT)) != str(FORMAT):
        raise Refusal(
            f"Cluster {cluster.name} is stored in format {record.data['format']}, and this release of the "
            f"collection knows format {FORMAT}. Upgrade the collection."
        )
    return record


def as_recorded(objects: Objects, cluster: Cluster) -> Cluster:
    """Refuses a change of identity, and pins the default image to the one the cluster was made with."""
    record = read_record(objects, cluster)
    _check_replsets(objects, cluster, record)
    for key, (path, what, wanted) in _identity(cluster).items():
        if record.data.get(key, wanted) != wanted:
            raise InputError(
                path,
                f"{what} of cluster {cluster.name} is '{record.data[key]}' and cannot become '{wanted}'. "
                "Put it back, or deploy a new cluster and move the data there.",
            )
    if cluster.backup and cluster.backup.uses_pbm and cluster.backup.image is None:
        cluster = replace(cluster, backup=replace(cluster.backup, image=record.data.get("default-backup-image")))
    if cluster.image_is_default:
        return replace(cluster, image=record.data.get("default-image", cluster.image))
    return cluster


def plan_record(objects: Objects, cluster: Cluster, default_image: str) -> list[Step]:
    record = read_record(objects, cluster)
    wanted = {key: value for key, (_path, _what, value) in _identity(cluster).items()}
    wanted |= {"format": str(FORMAT), "default-image": default_image}
    if objects.get("ConfigMap", cluster.record) is None:
        created = meta.resource("ConfigMap", cluster.record, meta.cluster_labels(cluster), data=wanted)
        return [Apply(f"record the cluster's identity in ConfigMap {cluster.record}", created, None)]
    missing = {key: value for key, value in wanted.items() if key not in record.data}
    return [record.change(f"record {', '.join(missing)} in ConfigMap {cluster.record}", missing)] if missing else []


def _identity(cluster: Cluster) -> dict[str, tuple[str, str, str]]:
    layout = "sharded" if cluster.sharded else "replica set"
    identity = {
        "layout": ("mongodb_replsets, mongodb_config_server or mongodb_mongos", "the layout", layout),
        "cluster-domain": ("mongodb_cluster_domain", "the domain", cluster.cluster_domain),
        "tls-mode": ("mongodb_tls.mode", "the TLS mode", cluster.tls.mode),
        "tls-secret": ("mongodb_tls.secret_name", "the certificate's Secret", cluster.tls_secret),
    }
    for unit in cluster.present:
        path = f"{unit.groups[0].path}.configuration.net.port"
        identity[f"port.{unit.name}"] = (path, f"the port of {unit.name}", str(unit.port))
    return identity


def _check_replsets(objects: Objects, cluster: Cluster, record: Record) -> None:
    recorded = {key.removeprefix("id.") for key in record.data if key.startswith("id.")}
    running = {label(live, meta.REPLSET) for live in objects.owned("StatefulSet", cluster.name)} - {""}
    was_sharded = record.data.get("layout") == "sharded"
    if was_sharded and not cluster.sharded:
        raise InputError(
            "mongodb_mongos",
            f"cluster {cluster.name} is sharded and cannot become a replica set. "
            "To keep it sharded with one shard, set mongodb_mongos: {}.",
        )
    for name in sorted((recorded | running) - {unit.name for unit in cluster.units}):
        if name in running or not record.is_removed(name):
            way_out = "To remove a shard, list it with state: absent." if was_sharded else "It cannot be renamed."
            raise InputError("mongodb_replsets", f"the cluster has a replset '{name}' that is not listed. {way_out}")
    for unit in cluster.units_of(Part.REPLSETS):
        if record.is_removed(unit.name):
            raise InputError(
                f"{unit.groups[0].path}.name",
                f"shard '{unit.name}' was removed, and its claims may hold its old state. Use a new name.",
            )
