"""The rights in its namespace that a run needs."""

from __future__ import annotations

from collections.abc import Iterable

from .cluster import Cluster
from .kubernetes import meta
from .steps import Step, Write


def on(kinds: str, verbs: str, name: str = "") -> list[Write]:
    """A kind may be a subresource, as in "Pod/exec". A Role may grant a right for some names only."""
    return [Write(verb, kind, name) for kind in kinds.split() for verb in verbs.split()]


_WRITE = "create patch delete"
# A WebSocket is a `get`, and from Kubernetes 1.35 on needs `create` too.
TUNNEL, EXEC = on("Pod/portforward", "get"), on("Pod/exec", "get")
JOBS = [*on("Job", "get list create delete"), *on("Secret", "create"), *on("Pod/log", "get")]
WATCHING = [
    *on("ConfigMap Service StatefulSet PodDisruptionBudget Pod PersistentVolumeClaim", "get list"),
    *on("ServiceAccount", "get"),
    *TUNNEL,
]


def lock(cluster: Cluster) -> list[Write]:
    return [*on("Lease", "get patch delete", cluster.lock), *on("Lease", "create")]


def to_deploy(cluster: Cluster) -> list[Write]:
    """For when so little can be read that there is no plan to go by."""
    needed = [
        *WATCHING,
        *lock(cluster),
        *on("Secret", "get"),
        *on("Pod", "delete"),
        *on("PersistentVolumeClaim", "patch"),
    ]
    needed += on("ConfigMap Service StatefulSet PodDisruptionBudget Secret ServiceAccount", _WRITE)
    needed += [*JOBS, *on("CronJob", f"get list {_WRITE}")] if cluster.backup else []
    return needed + (on("Deployment", f"get list {_WRITE}") if cluster.addons else [])


def for_steps(steps: Iterable[Step]) -> list[Write]:
    """Making a namespace is left to be tried, since no Role can grant it."""
    needed = (right for step in steps for right in (*step.writes, *step.rights))
    return [right for right in needed if right.kind.partition("/")[0] in meta.API_VERSIONS.keys() - {"Namespace"}]
