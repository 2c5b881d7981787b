"""What must hold across a whole cluster: its names and its votes."""

from __future__ import annotations

from ..._base.data import dig
from ..._base.errors import InputError
from ..._features.members.spec.votes import check_replset
from ..._features.revisions.spec import check_names
from ..._model.cluster import Cluster
from ..._model.component import Part

# Kubernetes appends 11 characters to the name, in a pod label that holds 63.
_LONGEST_STATEFULSET = 52


def check(cluster: Cluster) -> None:
    _check_names(cluster)
    _check_exposures(cluster)
    _check_write_concern(cluster)
    for component in cluster.replsets:
        check_replset(component, cluster.allow_unsafe)


def _check_names(cluster: Cluster) -> None:
    taken, set_names = (
        dict[str, str](),
        {one.name: one.groups[0].path for one in cluster.replsets if not one.given_set_name},
    )
    for component in sorted(cluster.components, key=lambda component: component.part is Part.REPLSETS):
        path = component.groups[0].path
        if cluster.sharded and component.part is Part.REPLSETS and "config" in (component.name, component.set_name):
            raise InputError(f"{path}.name", "MongoDB keeps the shard name 'config' for itself.")
        if set_names.setdefault(component.set_name, path) != path and component.given_set_name:
            raise InputError(f"{path}.set_name", f"'{component.set_name}' is the name of another replica set.")
        for name in component.statefulsets:
            if taken.setdefault(name, path) != path:
                raise InputError(f"{path}.name", f"'{component.name}' collides with {taken[name]} on the name {name}.")
        for group in component.groups:
            if len(group.statefulset) > _LONGEST_STATEFULSET:
                raise InputError(
                    group.path,
                    f"its StatefulSet {group.statefulset} would have {len(group.statefulset)} characters, and "
                    f"{_LONGEST_STATEFULSET} is the most. Shorten mongodb_name or the replset's name.",
                )
            if len(component.hostname(group.pods[-1])) > 253:
                raise InputError("mongodb_cluster_domain", f"{component.hostname(group.pods[-1])} is too long for DNS.")
    for group in (group for component in cluster.present for group in component.groups):
        for name in (exposure.service for exposure in group.exposures):
            if taken.setdefault(name, group.path) != group.path:
                raise InputError(f"{group.path}.expose", f"it collides with {taken[name]} on the name {name}.")
    check_names(list(cluster.addons), taken | {cluster.plain_name: "the members' account"})


def _check_exposures(cluster: Cluster) -> None:
    taken: dict[object, str] = {}
    for component in cluster.present:
        for group in component.groups:
            for exposure in group.exposures:
                for wanted in filter(None, (exposure.address, exposure.node_port)):
                    if taken.setdefault(wanted, exposure.service) != exposure.service:
                        raise InputError(
                            f"{group.path}.expose",
                            f"{exposure.service} and {taken[wanted]} would both have {wanted}. Put {{pod}} in the "
                            "host, or give each group a node_port of its own.",
                        )
                if exposure.pod and exposure.address.startswith(f"{component.hostname(exposure.pod)}:"):
                    raise InputError(f"{group.path}.expose.host", "this is the member's name inside Kubernetes.")
        if component.horizons and not cluster.tls.enabled:
            raise InputError("mongodb_tls.mode", "members with an expose.host need TLS to tell outside clients.")
        unexposed = [
            pod for pod, config in component.configs.items() if config.priority and pod not in component.horizons
        ]
        if component.horizons and unexposed:
            raise InputError(
                f"{component.groups[0].path}.expose", f"{unexposed[0]} can become primary, so it needs a host too."
            )


def _check_write_concern(cluster: Cluster) -> None:
    wanted = dig(cluster.default_write_concern, "w")
    for component in (one for one in cluster.shards if not one.spans):
        holders = sum(not (config.arbiter or config.delay) for config in component.configs.values())
        if isinstance(wanted, int) and wanted > holders:
            raise InputError(
                "mongodb_default_write_concern",
                f"w is {wanted}, but {component.service} has data on {holders} only, so no write can be acknowledged.",
            )
