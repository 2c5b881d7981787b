"""Reads pods: whether they are ready, outdated, or failing, and why."""

from __future__ import annotations

import json
from datetime import datetime, timedelta

from ..._base.data import Json, annotation, condition, dig, digest, is_terminating, label
from ..cluster import Cluster
from ..component import Component
from . import meta
from .claims import claims_of
from .objects import Objects

_HOPELESS = (
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "ImageInspectError",
    "InvalidImageName",
    "CreateContainerConfigError",
)
_BRIEF = timedelta(seconds=30)
_SERVERS = ("mongod", "mongos")
TLS_VOLUME, CLUSTER_TLS_VOLUME = "mongodb-tls", "mongodb-cluster-tls"


def losing_claims(objects: Objects, cluster: Cluster, component: Component) -> list[str]:
    """The data members whose pod is all that keeps their deleted claim."""
    claims, running = claims_of(objects, component), component_pods(objects, cluster, component)
    held = [name for name, pod in running.items() if dig(pod, "spec", "nodeName") and not is_terminating(pod)]
    return [
        name
        for name in held
        if is_terminating(claims.get(name)) and not (name in component.configs and component.configs[name].arbiter)
    ]


def component_statefulsets(objects: Objects, cluster: Cluster, component: Component) -> dict[str, Json]:
    owned = objects.owned_by_name("StatefulSet", cluster.name)
    return {name: owned[name] for name in component.statefulsets if name in owned}


def component_pods(objects: Objects, cluster: Cluster, component: Component) -> dict[str, Json]:
    found = (objects.numbered("Pod", statefulset, cluster.name) for statefulset in component.statefulsets)
    return {name: pod for pods_of_one in found for name, pod in pods_of_one.items()}


def revision(pod: Json) -> str:
    return label(pod, "controller-revision-hash")


def is_ready(pod: Json | None) -> bool:
    return condition(pod, "Ready") is not None and not is_terminating(pod)


def former(pod: Json | None) -> dict[str, str]:
    """For a pod or template that a former owner made: its server's container, and what stands for our volumes."""
    found: dict[str, str] = json.loads(annotation(pod, meta.FORMER) or "{}")
    return found


def _server_names(pod: Json) -> tuple[str, ...]:
    return (name,) if (name := former(pod).get("container")) else _SERVERS


def server_runs(pod: Json) -> bool:
    servers = [item for item in statuses(pod) if item["name"] in _server_names(pod)]
    return not is_terminating(pod) and any("running" in item["state"] for item in servers)


def server_container(pod: Json) -> Json:
    return next((item for item in pod["spec"]["containers"] if item["name"] in _server_names(pod)), {})


def statuses(pod: Json | None) -> list[Json]:
    return [
        status
        for key in ("initContainerStatuses", "containerStatuses")
        for status in dig(pod, "status", key, default=[])
    ]


def restarts(pod: Json | None) -> int:
    """Of its containers, as kubectl counts them."""
    return sum(status.get("restartCount", 0) for status in dig(pod, "status", "containerStatuses", default=[]))


def crashed(status: Json) -> bool:
    """Failed again after a restart. A single failure may be chance."""
    if dig(status, "state", "waiting", "reason") == "CrashLoopBackOff":
        return True
    return bool(status["restartCount"] and dig(status, "state", "terminated", "exitCode"))


def is_failing(pod: Json | None) -> bool:
    hopeless = (crashed(item) or dig(item, "state", "waiting", "reason") in _HOPELESS for item in statuses(pod))
    return any(hopeless) and not is_terminating(pod)


def is_unschedulable(pod: Json) -> bool:
    found = dig(pod, "status", "conditions", default=[])
    return any(item["type"] == "PodScheduled" and item["status"] == "False" for item in found)


def is_struggling(pod: Json | None) -> bool:
    """Failing, or caught in the moment between two crashes."""
    relapsed = any(dig(status, "lastState", "terminated", "exitCode") for status in statuses(pod))
    return is_failing(pod) or (relapsed and not is_ready(pod))


def situation(pod: Json | None) -> str:
    """What Kubernetes has to say against a pod, if anything."""
    if pod is None:
        return "there is no such pod"
    if is_terminating(pod):
        return _held_by_finalizers(pod) or "it is shutting down"
    for status in statuses(pod):
        waiting = dig(status, "state", "waiting", default={})
        ended = dig(status, "state", "terminated") or (waiting and dig(status, "lastState", "terminated"))
        if ended and ended["exitCode"]:
            return f"container {status['name']} exited with status {ended['exitCode']} ({ended.get('reason')})"
        if waiting:
            return f"container {status['name']}: {waiting.get('reason')} {waiting.get('message', '')}".strip()
    for found in dig(pod, "status", "conditions", default=[]):
        if found["type"] == "PodScheduled" and found["status"] == "False":
            return f"it cannot be scheduled: {found.get('message')}"
    return ""


def _held_by_finalizers(pod: Json) -> str:
    metadata = pod["metadata"]
    if not metadata.get("finalizers") or any("running" in status["state"] for status in statuses(pod)):
        return ""
    return (
        f"it has stopped, but the finalizer {', '.join(metadata['finalizers'])} keeps it from being replaced. "
        f"If what set that is gone, run: kubectl -n {metadata['namespace']} patch pod {metadata['name']} "
        """--type=merge -p '{"metadata":{"finalizers":null}}'"""
    )


def relapse(pod: Json | None) -> str:
    """For one that does not answer: how it last ended, if it is only between two crashes."""
    for status in statuses(pod):
        if (ended := dig(status, "lastState", "terminated", default={})).get("exitCode") and not is_ready(pod):
            return f"container {status['name']} exited with status {ended['exitCode']} ({ended.get('reason')})"
    return ""


def is_between_crashes(pod: Json, now: datetime) -> bool:
    """It runs for the moment, after a start that soon failed."""

    def is_brief(since: str | None, until: datetime) -> bool:
        return since is not None and until - datetime.fromisoformat(since) < _BRIEF

    return bool(relapse(pod)) and any(
        is_brief(dig(status, "state", "running", "startedAt"), now)
        and is_brief(ended.get("startedAt"), datetime.fromisoformat(ended["finishedAt"]))
        for status in statuses(pod)
        if (ended := dig(status, "lastState", "terminated", default={})).get("exitCode") and ended.get("finishedAt")
    )


def tls_secret(pod: Json, volume: str = TLS_VOLUME) -> str:
    """Empty for a pod without TLS."""
    if former(pod):
        return former(pod).get(volume, "")
    volumes = (one for one in pod["spec"].get("volumes", []) if one["name"] == volume)
    return str(dig(next(volumes, None), "secret", "secretName", default=""))


def cluster_auth_mode(template: Json) -> str:
    """Of a pod too."""
    return annotation(template, meta.CLUSTER_AUTH_MODE) or "keyFile"


def requires_certificate(pod: Json) -> bool:
    return bool(annotation(pod, meta.CLIENT_CERTIFICATES))


def has_container(statefulset: Json | None, name: str) -> bool:
    return any(item["name"] == name for item in dig(statefulset, "spec", "template", "spec", "containers", default=[]))


def runs_image(pod: Json, image: str) -> bool:
    """By what was asked for, since admission may rewrite the name."""
    return bool(json.loads(annotation(pod, meta.ASPECTS) or "{}").get("image") == digest(image))


def outdated(pod: Json, statefulset: Json, next_template: Json | None) -> str:
    """Why the pod must be replaced. `next_template` is one that the StatefulSet is about to get."""
    template = next_template or statefulset["spec"]["template"]
    latest = dig(statefulset, "status", "updateRevision")
    current = latest in (None, revision(pod))
    if next_template:
        current = (latest is None or not current) and annotation(pod, meta.TEMPLATE) == annotation(
            template, meta.TEMPLATE
        )
    if current:
        return ""
    if former(pod) or former(template):
        return "it is still its former owner's" if former(pod) else "it goes back to its former owner"
    before, after = (json.loads(annotation(item, meta.ASPECTS) or "{}") for item in (pod, template))
    changed = [aspect for aspect in after | before if before.get(aspect) != after.get(aspect)]
    if annotation(pod, meta.GENERATION) != annotation(template, meta.GENERATION):
        changed.append("template's generation")
    return f"its {' and '.join(changed or ['pod options'])} changed"


def generation_of(template: Json) -> int:
    """Of a pod too."""
    return int(annotation(template, meta.GENERATION) or 1)


def out_of_memory(pod: Json) -> list[str]:
    """The containers that were killed for it."""
    return [
        status["name"]
        for status in statuses(pod)
        if any(dig(status, key, "terminated", "reason") == "OOMKilled" for key in ("state", "lastState"))
    ]
