"""What must be as the former owner had it, for as long as the way back is open."""

from __future__ import annotations

import json

from ...._base.data import Json, dig
from ...._base.errors import InputError
from ...._base.quantity import from_bytes, to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Kind
from ...._model.kubernetes.container import pod_security
from ...._model.versions import image_series, series, spelt
from .survey import Survey

_SERVERS, _VOLUMES = "servers", "volumes"


def frozen_facts(survey: Survey, described: Cluster) -> Json:
    """`described` is the cluster as `discover` writes it."""
    first = survey.first
    running = {
        "image": first.container["image"],
        "version": first.report.version,
        "compatibility": survey.replsets[0].leader.report.compatibility.get("version"),
    }
    # Percona's operator fails on a claim that is larger than its resource says.
    return {"settings": _settings(described), _SERVERS: running} | (
        {_VOLUMES: _volumes(described)} if survey.source.kind == "percona" else {}
    )


def _settings(cluster: Cluster) -> Json:
    """By the variable that sets each, and what it is."""
    tls, key = cluster.tls, cluster.encryption
    facts: Json = {
        "mongodb_cluster_domain: the domain": cluster.cluster_domain,
        "mongodb_tls.mode: the mode": tls.mode,
        "mongodb_tls.member_auth: the members' login": tls.cluster_auth_mode,
        "mongodb_tls.client_certificates: whether they are required": tls.requires_client_certificates,
        "mongodb_tls.secret_name: the certificate's Secret": tls.secret_name,
        "mongodb_tls.cluster_secret_name: the members' Secret": tls.cluster_secret_name or None,
        "mongodb_encryption: the key": key and f"{key.key} of Secret {key.secret}",
        "mongodb_replsets: the StatefulSets": sorted(g.statefulset for one in cluster.present for g in one.groups),
    }
    for component in cluster.present:
        variable = f"mongodb_{component.part}"
        facts[f"{variable}: the name and port of {component.name}"] = f"{component.set_name}:{component.port}"
        for group in component.groups:
            name, storage = group.statefulset, group.configuration.get("storage")
            facts[f"{variable}: the size of {name}"] = group.size
            for pod, config in zip(group.pods, group.configs, strict=False):
                settings = {"votes": config.votes, "priority": config.priority, "tags": config.tags}
                facts |= {f"{variable}: the {key} of {pod}": value for key, value in settings.items()}
            if group.kind not in (Kind.ARBITER, Kind.MONGOS):
                context = pod_security(group.pod) | group.pod.get("container_security_context", {})
                apart = dig(storage, "wiredTiger", "engineConfig", "directoryForIndexes")
                facts[f"{variable}: runAsUser of {name}"] = context["runAsUser"]
                facts[f"{variable}: storage.directoryPerDB of {name}"] = bool(dig(storage, "directoryPerDB"))
                facts[f"{variable}: directoryForIndexes of {name}"] = bool(apart)
    return facts


def _volumes(cluster: Cluster) -> Json:
    return {
        f"mongodb_{component.part}: the storage of {group.statefulset}": "autoscale"
        if group.storage.autoscale
        else from_bytes(to_bytes(group.storage.size))
        for component in cluster.present
        for group in component.groups
        if group.storage
    }


def check_frozen(cluster: Cluster, frozen: Json, advice: str) -> None:
    """Names every difference."""
    had = frozen["settings"] | frozen.get(_VOLUMES, {})
    asked = _settings(cluster) | _volumes(cluster)
    problems = [
        f"{fact} is {json.dumps(value)}, and the inventory has {json.dumps(asked[fact])}."
        for fact, value in had.items()
        if asked.get(fact, value) != value
    ]
    running = frozen[_SERVERS]
    if cluster.image != running["image"] and image_series(cluster.image) != series(running["version"]):
        release = spelt(series(running["version"]))
        problems.append(
            f"mongodb_image: the servers run MongoDB {release}, so it must be {running['image']}, or have a name "
            f"that says so, as in mongo:{release}."
        )
    if cluster.feature_compatibility_version not in (None, running["compatibility"]):
        problems.append(f"mongodb_feature_compatibility_version: it is {running['compatibility']}.")
    problems += [
        f"{account.path}: the former owner's {account.name} would be replaced or dropped."
        for account in (*cluster.users, *cluster.roles)
        if account.adopt
    ]
    if problems:
        path, _colon, problem = "\n".join([*problems, advice]).partition(": ")
        raise InputError(path, problem)
