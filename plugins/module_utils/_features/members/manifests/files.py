"""The files that a group's containers start from: the server's configuration, and our scripts."""

from __future__ import annotations

import json
from functools import cache

import yaml

from ...._base.data import Json, digest, merged
from ...._model.cluster import Cluster
from ...._model.component import Component, Group, Kind, Part
from ...encryption.manifests import choose_encryption, key_source
from ...tls.manifests.reloading import CHOOSE_CERTIFICATE, reloader_files
from . import scripts
from .passwords import FILL_PASSWORDS, passwords_secret, split_passwords

# Most of the exporter's metrics come from these, which a router collects only if it is given a folder.
_DIAGNOSTIC_DATA = {
    "diagnosticDataCollectionDirectoryPath": "/tmp/diagnostic.data",
    "diagnosticDataCollectionDirectorySizeMB": 50,
}


def server_configuration(cluster: Cluster, component: Component, group: Group) -> Json:
    ours: Json = {
        "net": {"port": component.port, "bindIpAll": True},
        "security": {"keyFile": f"{scripts.PRIVATE_DIR}/keyfile"},
        "setParameter": {"enableLocalhostAuthBypass": False},
    }
    if cluster.tls.enabled:
        ours["net"]["tls"] = {
            "mode": cluster.tls.mode,
            "certificateKeyFile": f"{scripts.PRIVATE_DIR}/tls.pem",
            "CAFile": f"{scripts.TLS_DIR}/ca.crt",
            "allowConnectionsWithoutCertificates": not cluster.tls.requires_client_certificates,
        }
    if cluster.tls.cluster_secret_name:
        ours["net"]["tls"] |= {"clusterFile": scripts.CLUSTER_PEM, "clusterCAFile": f"{scripts.CLUSTER_TLS_DIR}/ca.crt"}
    if cluster.cluster_auth_mode != "keyFile":
        ours["security"]["clusterAuthMode"] = cluster.cluster_auth_mode
    if group.kind is Kind.MONGOS:
        # Three seeds find the rest, so adding config servers restarts no router.
        ours["sharding"] = {"configDB": f"{cluster.home.set_name}/{','.join(cluster.home.seeds[:3])}"}
        ours["setParameter"]["mongosShutdownTimeoutMillisForSignaledShutdown"] = group.quiesce_period * 1000
    else:
        ours["storage"] = {"dbPath": cluster.layout.data_path}
        ours["replication"] = {"replSetName": component.set_name}
        ours["setParameter"]["shutdownTimeoutMillisForSignaledShutdown"] = group.quiesce_period * 1000
        if cluster.sharded:
            ours["sharding"] = {"clusterRole": "configsvr" if component.part is Part.CONFIG_SERVER else "shardsvr"}
    # With bindIpAll, the server still starts where there is no IPv6.
    defaults: Json = {"net": {"ipv6": True}} if cluster.existing.ipv6 else {}
    if group.kind is Kind.MONGOS and cluster.monitoring and cluster.generation(group) > 1:
        defaults["setParameter"] = _DIAGNOSTIC_DATA
    given = cluster.configuration(group)
    return merged(defaults, split_passwords(given)[0] if passwords_secret(cluster, group) else given, ours)


def group_files(cluster: Cluster, component: Component, group: Group) -> Json:
    """An entry for the statefulset module's `config_maps`."""
    generation, reloads, key = (
        cluster.generation(group),
        cluster.tls.auto_reload is not None,
        key_source(cluster, group),
    )
    more = FILL_PASSWORDS if passwords_secret(cluster, group) else ""
    more += scripts.JOIN_CLUSTER_PEM if cluster.tls.cluster_secret_name else ""
    more += scripts.REQUIRE_DATA if guards_data(cluster, group) else ""
    more += (CHOOSE_CERTIFICATE if reloads else "") + (choose_encryption(cluster, key) if key else "")
    more += scripts.await_witness(cluster.tls.between_members) if awaits_witness(cluster, group) else ""
    more += "".join(
        scripts.await_own_address(component.port, one.options) for one in group.exposures[:1] if one.advertised
    )
    data = {
        f"{group.container}.conf": _as_yaml(json.dumps(server_configuration(cluster, component, group))),
        "start.sh": scripts.at_path(scripts.start(generation, more), cluster.layout),
        "ready.sh": scripts.ready(generation if component.is_headless else 1, _presented(cluster)),
        **(reloader_files(cluster, component) if reloads else {}),
        **({"hello.sh": scripts.hello(_presented(cluster))} if awaits_witness(cluster, group) else {}),
    }
    return {"name": f"{group.statefulset}-config-{digest(data)}", "data": data}


def guards_data(cluster: Cluster, group: Group) -> bool:
    return bool(cluster.layout.source) and group.kind not in (Kind.ARBITER, Kind.MONGOS)


def awaits_witness(cluster: Cluster, group: Group) -> bool:
    return bool(cluster.sites) and group.kind not in (Kind.ARBITER, Kind.MONGOS)


def _presented(cluster: Cluster) -> str:
    if not cluster.tls.requires_client_certificates:
        return ""
    return scripts.CLUSTER_PEM if cluster.tls.cluster_secret_name else f"{scripts.PRIVATE_DIR}/tls.pem"


@cache
def _as_yaml(configuration: str) -> str:
    """PyYAML is slow, and a plan asks for each group's file several times."""
    return yaml.safe_dump(json.loads(configuration))
