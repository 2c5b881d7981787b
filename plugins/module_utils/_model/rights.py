"""The rights in its namespace that a run needs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._base.data import name_of
from .._features.backups.plan.backups import Configure, TakeBackup
from .._features.backups.plan.volume import ProveVolume
from .._features.members.plan.steps import Initiate, RecordIdentity, Restart, Scale
from .._features.tls.plan.certificates import Reload
from .._features.volumes.plan.growth import FinishRecreate, Recreate
from .._features.volumes.plan.unbound import DropClaim
from .spec import Cluster, claim_name
from .steps import Apply, Delete, Patch, Step


class Right(NamedTuple):
    verb: str
    kind: str  # Or a subresource, as in "Pod/exec".
    name: str = ""  # A Role may grant a right for some names only.


def on(kinds: str, verbs: str, name: str = "") -> list[Right]:
    return [Right(verb, kind, name) for kind in kinds.split() for verb in verbs.split()]


_WRITE = "create patch delete"
# A WebSocket is a `get`, and from Kubernetes 1.35 on needs `create` too.
_TUNNEL, EXEC = on("Pod/portforward", "get"), on("Pod/exec", "get")
JOBS = [*on("Job", "get list create delete"), *on("Secret", "create"), *on("Pod/log", "get")]
RESTARTS = on("Pod", "delete")
WATCHING = [
    *on("ConfigMap Service StatefulSet PodDisruptionBudget Pod PersistentVolumeClaim", "get list"),
    *on("ServiceAccount", "get"),
    *_TUNNEL,
]


def lock(cluster: Cluster) -> list[Right]:
    return [*on("Lease", "get patch delete", cluster.lock), *on("Lease", "create")]


def to_deploy(cluster: Cluster) -> list[Right]:
    """For when so little can be read that there is no plan to go by."""
    needed = [*WATCHING, *lock(cluster), *on("Secret", "get"), *RESTARTS, *on("PersistentVolumeClaim", "patch")]
    needed += on("ConfigMap Service StatefulSet PodDisruptionBudget Secret ServiceAccount", _WRITE)
    needed += [*JOBS, *on("CronJob", f"get list {_WRITE}")] if cluster.backup else []
    return needed + (on("Deployment", f"get list {_WRITE}") if cluster.addons else [])


def for_steps(steps: Iterable[Step]) -> list[Right]:
    return [right for step in steps for right in _for_step(step)]


def _for_step(step: Step) -> list[Right]:
    match step:
        case Apply(live=None):
            return [] if step.wanted["kind"] == "Namespace" else on(step.wanted["kind"], "create")
        case Apply():
            return on(step.wanted["kind"], "patch", name_of(step.wanted))
        case Patch():
            return on(step.kind, "patch", step.name)
        case Delete():
            return on(step.live["kind"], "delete", name_of(step.live))
        case Scale():
            return on("StatefulSet", "patch", step.statefulset)
        case Restart():
            return RESTARTS + (on("PersistentVolumeClaim", "delete", claim_name(step.pod)) if step.wipe else [])
        case Initiate():
            return _TUNNEL
        case RecordIdentity():
            return on("ConfigMap PersistentVolumeClaim", "patch")
        case Recreate() | FinishRecreate():
            return on("StatefulSet ConfigMap", "create delete")
        case DropClaim():
            return on("PersistentVolumeClaim", "delete", name_of(step.claim)) + (RESTARTS if step.pod else [])
        case Reload():
            return EXEC
        case Configure() | TakeBackup() | ProveVolume():
            return JOBS
    return []
