"""Reconciles the inventory with the record: what may never change, and what only the record knows."""

from __future__ import annotations

from dataclasses import replace

from ..._base.data import by_name, dig, label
from ..._base.errors import InputError
from ..._features.accounts.spec import secret_name
from ..._features.members.spec.group import build_group
from ..._model.images import DEFAULT_IMAGE, DEFAULT_IMAGES, FORMER_DEFAULTS
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects
from ..._model.record import FORMAT, Record, read_record
from ..._model.spec import CONFIG_REPLSET, TLS_MODES, Cluster, Component, Kind, Part, Tls, User
from ..._model.steps import Apply, Step
from ..spec.cluster import parse_cluster
from .generations import with_generations


def as_recorded(objects: Objects, cluster: Cluster) -> Cluster:
    """Refuses a change of identity, and keeps the default images and pod templates that the cluster was made with."""
    record = read_record(objects, cluster)
    _check_replsets(objects, cluster, record)
    for key, (path, what, wanted) in _identity(cluster).items():
        if record.data.get(key, wanted) != wanted:
            raise InputError(
                path,
                f"{what} of cluster {cluster.name} is '{record.data[key]}' and cannot become '{wanted}'. "
                "Put it back, or deploy a new cluster and move the data there.",
            )
    recorded = replace(
        _with_default_images(objects, _with_store(objects, cluster), record),
        tls=_tls(objects, cluster, record),
        components=tuple(
            replace(component, fence=record.data.get(f"fence.{component.name}", "")) for component in cluster.components
        ),
        users=_users(cluster, record),
        ipv6="ipv6" in record.data if record.data else _listens_on_ipv6(objects, cluster),
    )
    return with_generations(objects, recorded)


def _with_default_images(objects: Objects, cluster: Cluster, record: Record) -> Cluster:
    pinned: dict[str, str] = {}
    templates = [live["spec"]["template"]["spec"] for live in objects.owned("StatefulSet", cluster.name)]
    running = {container.get("image") for template in templates for container in template["containers"]}

    def pin(variable: str, key: str) -> str:
        former = (image for image in FORMER_DEFAULTS[variable] if image in running)
        pinned[variable] = record.data.get(key) or next(former, DEFAULT_IMAGES[variable])
        return pinned[variable]

    backup, monitoring = cluster.backup, cluster.monitoring
    if backup and backup.uses_pbm and backup.image is None:
        backup = replace(backup, image=pin("mongodb_backup.image", "default-backup-image"))
    if monitoring and monitoring.image is None:
        monitoring = replace(monitoring, image=pin("mongodb_monitoring.image", "default-exporter-image"))
    image = pin("mongodb_image", "default-image") if cluster.image_is_default else cluster.image
    return replace(cluster, image=image, backup=backup, monitoring=monitoring, pinned_images=pinned)


def _with_store(objects: Objects, cluster: Cluster) -> Cluster:
    if not (cluster.backup and (store := cluster.backup.store).claim_name):
        return cluster
    spec = store.claim or dig(objects.get("PersistentVolumeClaim", store.claim_name), "spec")
    one_node = "ReadWriteMany" not in dig(spec, "accessModes", default=["ReadWriteMany"])
    return replace(cluster, backup=replace(cluster.backup, store=replace(store, one_node=one_node)))


def _listens_on_ipv6(objects: Objects, cluster: Cluster) -> bool:
    """With no record: a new cluster does, and one that has lost its record goes on as it was."""
    files = [dig(live, "data", "mongod.conf") for live in objects.owned("ConfigMap", cluster.name)]
    return all("ipv6: true" in text for text in files if text)


def _tls(objects: Objects, cluster: Cluster, record: Record) -> Tls:
    tls, settled = cluster.tls, record.data.get("tls-mode", cluster.tls.mode)
    running = (settled, record.data.get("tls-mode-next", settled))
    here, there = TLS_MODES.index(settled), TLS_MODES.index(tls.mode)
    if running[1] != settled and tls.mode not in running:
        raise InputError(
            "mongodb_tls.mode", f"the move to {running[1]} is unfinished. Deploy with it, or with {settled}."
        )
    if abs(there - here) > 1:
        raise InputError(
            "mongodb_tls.mode",
            f"it is {settled}, and moves one step with each deploy, so that members and clients can follow. "
            f"Deploy with {TLS_MODES[here + (1 if there > here else -1)]} first.",
        )
    tls = replace(tls, former_modes=tuple(mode for mode in running if mode != tls.mode))
    mounted = record.data.get("tls-secret")
    if mounted is None:
        return tls
    # Older clusters mount the user's Secret itself, and go on doing so until another is named.
    if mounted in (tls.secret_name, cluster.tls_copy) or (
        mounted == cluster.tls_generated and _is_free(objects, cluster, mounted)
    ):
        return replace(tls, mounted=mounted)
    return replace(tls, mounted=cluster.tls_copy, former_secret=mounted)


def _is_free(objects: Objects, cluster: Cluster, name: str) -> bool:
    live = objects.get_if_allowed("Secret", name)
    return live is None or meta.is_owned(live, cluster.name)


def _users(cluster: Cluster, record: Record) -> tuple[User, ...]:
    """A user keeps its Secret's name, whichever namesakes come and go."""
    taken = record.user_secrets
    return tuple(
        replace(
            user,
            secret=record.secret_of(user)
            or (secret_name(cluster.name, user, plain=False) if user.secret in taken else user.secret),
        )
        for user in cluster.users
    )


def plan_record(objects: Objects, cluster: Cluster) -> list[Step]:
    record = read_record(objects, cluster)
    wanted = {key: value for key, (_path, _what, value) in _identity(cluster).items()}
    wanted |= {"format": str(FORMAT), "default-image": cluster.pinned_images.get("mongodb_image", DEFAULT_IMAGE)}
    wanted |= {"tls-mode": cluster.tls.mode, "tls-secret": cluster.tls_secret}
    if objects.get("ConfigMap", cluster.record) is None:
        created = meta.resource(
            "ConfigMap",
            cluster.record,
            meta.cluster_labels(cluster),
            data=wanted | ({"ipv6": "true"} if cluster.ipv6 else {}),
        )
        return [Apply(f"record the cluster's identity in ConfigMap {cluster.record}", created, None)]
    if record.data.get("tls-mode", cluster.tls.mode) != cluster.tls.mode:
        wanted["tls-mode-next"] = cluster.tls.mode
    missing = {key: value for key, value in wanted.items() if key not in record.data}
    return record.ensure(f"record {', '.join(missing)} in ConfigMap {cluster.record}", missing)


def _identity(cluster: Cluster) -> dict[str, tuple[str, str, str]]:
    layout = "sharded" if cluster.sharded else "replica set"
    identity = {
        "layout": ("mongodb_replsets, mongodb_config_server or mongodb_mongos", "the layout", layout),
        "cluster-domain": ("mongodb_cluster_domain", "the domain", cluster.cluster_domain),
    }
    for component in cluster.present:
        path = f"{component.groups[0].path}.configuration.net.port"
        identity[f"port.{component.name}"] = (path, f"the port of {component.name}", str(component.port))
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
    for name in sorted((recorded | running) - {component.name for component in cluster.components}):
        if name in running or not record.is_removed(name):
            way_out = "To remove a shard, list it with state: absent." if was_sharded else "It cannot be renamed."
            raise InputError("mongodb_replsets", f"the cluster has a replset '{name}' that is not listed. {way_out}")
    for component in cluster.components_of(Part.REPLSETS):
        if record.is_removed(component.name):
            raise InputError(
                f"{component.groups[0].path}.name",
                f"shard '{component.name}' was removed, and its claims may hold its old state. Use a new name.",
            )


def discover(objects: Objects, name: str, namespace: str) -> Cluster | None:
    blank = parse_cluster({"name": name, "namespace": namespace})
    record, statefulsets = read_record(objects, blank).data, by_name(objects.owned("StatefulSet", name))
    parts = {CONFIG_REPLSET: Part.CONFIG_SERVER, "mongos": Part.MONGOS} if record.get("layout") == "sharded" else {}
    components = []
    for component in sorted(key.removeprefix("port.") for key in record if key.startswith("port.")):
        service, part = f"{name}-{component}", parts.get(component, Part.REPLSETS)
        if live := statefulsets.get(service):
            size = {"size": live["spec"]["replicas"]}
            group = build_group(Kind(label(live, meta.COMPONENT)), service, "", {}, {}, size)
            domain = f"{service}.{namespace}.svc.{record['cluster-domain']}"
            components.append(Component(component, part, service, domain, int(record[f"port.{component}"]), (group,)))
    if not components:
        return None
    components.sort(key=lambda component: list(Part).index(component.part))
    tls = replace(blank.tls, mode=record["tls-mode"], mounted=record["tls-secret"])
    tls = replace(tls, former_modes=(record.get("tls-mode-next", tls.mode),))
    return replace(blank, tls=tls, components=tuple(components))
