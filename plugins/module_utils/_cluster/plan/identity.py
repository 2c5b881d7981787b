"""Reconciles the inventory with the record: what may never change, and what only the record knows."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._base.data import dig, label
from ..._base.errors import InputError, Refusal
from ..._features.accounts.spec import secret_name
from ..._features.conversion.plan import check_inventory
from ..._features.encryption.spec import encrypts_by_configuration
from ..._features.settings.plan import with_overlays
from ..._features.sites.plan.joining import as_joined
from ..._features.tls.plan.auth_mode import present_auth_mode
from ..._model.cluster import Cluster
from ..._model.images import DEFAULT_IMAGES, FORMER_DEFAULTS
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import server_container
from ..._model.kubernetes.secrets import secret_value
from ..._model.record import Record, read_record
from ..._model.spec import TLS_MODES, User
from ..._model.unfinished import Conversion, TlsMove
from .generations import with_generations, with_password_versions


def as_recorded(objects: Objects, cluster: Cluster) -> Cluster:
    """Refuses a change of identity, and keeps the default images and pod templates that the cluster was made with."""
    record = read_record(objects, cluster)
    _check_replsets(objects, cluster, record)
    if cluster.sharded and (record.topology == "replica set" or record.find(Conversion)):
        check_inventory(cluster, record)
        cluster = cluster.having(converting=True)
    _check_identity(cluster, record)
    components = tuple(replace(one, once_advertised=record.advertised) for one in cluster.components)
    cluster = replace(cluster, components=components) if record.advertised else cluster
    found = _with_tls(objects, as_joined(cluster, record), record).having(
        ipv6=record.ipv6 if record.format else _listens_on_ipv6(objects, cluster),
        images=_default_images(objects, cluster, record),
        fences=record.fences,
        cluster_auth_mode=present_auth_mode(objects, cluster),
        encryption=None if encrypts_by_configuration(cluster) else record.encryption,
        backups_on_one_node=_backups_on_one_node(objects, cluster),
    )
    found = with_overlays(objects, replace(found, users=_users(cluster, record)))
    return with_generations(objects, with_password_versions(objects, found))


def require_same_namespace(objects: Objects, cluster: Cluster) -> None:
    """A copy's members know each other by their former names, which may still lead to the original."""
    templates = [live["spec"]["template"] for live in objects.owned("StatefulSet", cluster.name)]
    probes = (dig(server_container(template), "readinessProbe", "exec", "command") for template in templates)
    domain = re.compile(rf"\.([-a-z0-9]+)\.svc\.{re.escape(cluster.cluster_domain)}\b")
    former = domain.search(str(list(probes)))
    if templates and not former:  # The first generation's probe has no domain.
        secret = objects.get_if_allowed("Secret", cluster.connection_secret("monitor"))
        former = domain.search(secret_value(secret, "connectionStringStandard").rpartition("@")[2])
    if former and former[1] != cluster.namespace:
        raise Refusal(
            f"The objects of {cluster.name} were copied from the namespace {former[1]}. Its certificate and its "
            f"replica set config have the names from there, so it cannot work in {cluster.namespace}. Restore them "
            f"into a namespace called {former[1]}, in another Kubernetes cluster if the original still runs. Or run "
            "the destroy playbook on this copy, deploy a new cluster, and restore a backup with mongodb_restore_source."
        )


def _check_identity(cluster: Cluster, record: Record) -> None:
    fixed = [
        ("mongodb_cluster_domain", "domain", record.cluster_domain, cluster.cluster_domain),
        *(
            (
                f"{one.groups[0].path}.configuration.net.port",
                f"port of {one.name}",
                record.ports.get(one.name),
                one.port,
            )
            for one in cluster.present
        ),
        *(
            (f"{one.groups[0].path}.set_name", f"name of {one.name}", record.set_name(one), one.set_name)
            for one in cluster.replsets
        ),
    ]
    for path, what, recorded, wanted in fixed:
        if recorded and recorded != wanted:
            raise InputError(
                path,
                f"the {what} of cluster {cluster.name} is '{recorded}' and cannot become '{wanted}'. "
                "Put it back, or deploy a new cluster and move the data there.",
            )


def _default_images(objects: Objects, cluster: Cluster, record: Record) -> dict[str, str]:
    """Of those that it uses."""
    templates = [live["spec"]["template"]["spec"] for live in objects.owned("StatefulSet", cluster.name)]
    running = {container.get("image") for template in templates for container in template["containers"]}
    used = {
        "mongodb_image": not cluster.given_image,
        "mongodb_backup.image": cluster.backup and cluster.backup.engine.has_agents and not cluster.backup.image,
        "mongodb_monitoring.image": cluster.monitoring and not cluster.monitoring.image,
    }
    return {
        variable: record.images.get(variable)
        or next((image for image in FORMER_DEFAULTS[variable] if image in running), DEFAULT_IMAGES[variable])
        for variable in used
        if used[variable]
    }


def _backups_on_one_node(objects: Objects, cluster: Cluster) -> bool:
    if not (cluster.backup and (store := cluster.backup.store).claim_name):
        return False
    spec = store.claim or dig(objects.get("PersistentVolumeClaim", store.claim_name), "spec")
    return "ReadWriteMany" not in dig(spec, "accessModes", default=["ReadWriteMany"])


def _with_tls(objects: Objects, cluster: Cluster, record: Record) -> Cluster:
    tls, settled, move = cluster.tls, record.tls_mode or cluster.tls.mode, record.find(TlsMove)
    running = (settled, move.phase if move else settled)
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
    cluster, mounted = (
        cluster.having(former_tls_modes=tuple(mode for mode in running if mode != tls.mode)),
        record.tls_secret,
    )
    generated = mounted == cluster.tls_generated and _is_free(objects, cluster, mounted)
    # Older clusters mount the user's Secret itself, and go on doing so until another is named.
    if generated or mounted in ("", tls.secret_name, cluster.tls_copy):
        return cluster.having(tls_secret=mounted)
    return cluster.having(tls_secret=cluster.tls_copy, former_tls_secret=mounted)


def _listens_on_ipv6(objects: Objects, cluster: Cluster) -> bool:
    """With no record: a new cluster does, and one that has lost its record goes on as it was."""
    files = [dig(live, "data", "mongod.conf") for live in objects.owned("ConfigMap", cluster.name)]
    return all("ipv6: true" in text for text in files if text)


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


def _check_replsets(objects: Objects, cluster: Cluster, record: Record) -> None:
    running = {label(live, meta.REPLSET) for live in objects.owned("StatefulSet", cluster.name)} - {""}
    was_sharded = record.topology == "sharded"
    if was_sharded and not cluster.sharded:
        raise InputError(
            "mongodb_mongos",
            f"cluster {cluster.name} is sharded and cannot become a replica set. "
            "To keep it sharded with one shard, set mongodb_mongos: {}.",
        )
    for name in sorted((record.set_ids.keys() | running) - {component.name for component in cluster.components}):
        if name in running or name not in record.removed:
            way_out = "To remove a shard, list it with state: absent." if was_sharded else "It cannot be renamed."
            raise InputError("mongodb_replsets", f"the cluster has a replset '{name}' that is not listed. {way_out}")
    for component in cluster.shards:
        if component.name in record.removed:
            raise InputError(
                f"{component.groups[0].path}.name",
                f"shard '{component.name}' was removed, and its claims may hold its old state. Use a new name.",
            )
