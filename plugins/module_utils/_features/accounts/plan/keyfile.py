"""The keyfile, and its rotation. Its Secret holds the phase, so that one write moves both."""

from __future__ import annotations

import base64
import secrets
from datetime import datetime

from ...._base.data import Json, annotation, name_of
from ...._base.generated import generated
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.secrets import encoded, keys_of, settled_at
from ...._model.member import Place
from ...._model.record import read_record
from ...._model.steps import Patch, Step


def new_key() -> str:
    return generated(base64.b64encode(secrets.token_bytes(96)).decode(), "a new key")


def changed_at(live: Json | None) -> datetime | None:
    """Set for as long as a rotation is unfinished."""
    noted = annotation(live, meta.CHANGED_AT)
    return datetime.fromisoformat(noted) if noted else None


def stale_pods(objects: Objects, cluster: Cluster) -> list[Json]:
    """Those that may have started with the keyfile as it was before."""
    since = changed_at(objects.get("Secret", cluster.keyfile_secret))
    pods = objects.select("Pod", meta.owner_labels(cluster.name)) if since else []
    record = read_record(objects, cluster)
    names = {
        name
        for component in cluster.components
        if component.name not in record.removed
        for name in component.statefulsets
    }
    return [
        pod
        for pod in pods
        if Place.of(name_of(pod)).statefulset in names
        and since
        and datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < since
    ]


def plan_phase(objects: Objects, cluster: Cluster, now: datetime, after: datetime | None) -> list[Step]:
    """The one after the phase of that time, or the first. Planned again after a lost reply, it must not skip ahead."""
    due = changed_at(objects.get("Secret", cluster.keyfile_secret)) == after
    return [next_phase(objects, cluster, now)] if due else []


def next_phase(objects: Objects, cluster: Cluster, now: datetime) -> Patch:
    live = objects.get("Secret", cluster.keyfile_secret)
    keys = keys_of(cluster, live)
    if len(keys) > 1:
        text, content = "take the old key out of the keyfile", keys[1]
    elif changed_at(live):
        patch = {"metadata": {"annotations": {meta.CHANGED_AT: None}}}
        return Patch("note that every member has the new key alone", "Secret", cluster.keyfile_secret, patch)
    else:
        text, content = "add a new key to the keyfile, beside the old", f"- {keys[0]}\n- {new_key()}\n"
    noted = {"annotations": {meta.CHANGED_AT: settled_at(now)}}
    return Patch(
        text,
        "Secret",
        cluster.keyfile_secret,
        {"metadata": noted, "data": encoded({cluster.layout.keyfile_key: content})},
    )
