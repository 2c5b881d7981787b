"""The keyfile, and its rotation. Its Secret holds the phase, so that one write moves both."""

from __future__ import annotations

import base64
import secrets
from datetime import datetime, timedelta

from .._data import Json, annotation, name_of
from .._manifests import meta
from .._manifests.secrets import KEYFILE_KEY, encoded, secret_value
from .._spec.model import Cluster
from .objects import Objects
from .record import read_record
from .steps import Patch, Step
from .view import statefulset_of


def settled_at(now: datetime) -> str:
    """When a new pod is sure to see a Secret written now, given our clock's error and the kubelets' delay."""
    return (now + timedelta(seconds=3)).replace(microsecond=0).isoformat()


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(96)).decode()


def keys_of(live: Json | None) -> list[str]:
    """Every member accepts the first. A second is the one that is being brought in."""
    text = secret_value(live, KEYFILE_KEY)
    keys = text.split("- ")[1:] if text.startswith("- ") else [text]
    return ["".join(key.split()) for key in keys]


def changed_at(live: Json | None) -> datetime | None:
    """Set for as long as a rotation is unfinished."""
    noted = annotation(live, meta.CHANGED_AT)
    return datetime.fromisoformat(noted) if noted else None


def stale_pods(objects: Objects, cluster: Cluster) -> list[Json]:
    """Those that may have started with the keyfile as it was before."""
    since = changed_at(objects.get("Secret", cluster.keyfile_secret))
    pods = objects.select("Pod", meta.owner_labels(cluster.name)) if since else []
    record = read_record(objects, cluster)
    names = {name for unit in cluster.units if not record.is_removed(unit.name) for name in unit.statefulsets}
    return [
        pod
        for pod in pods
        if statefulset_of(name_of(pod)) in names
        and since
        and datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < since
    ]


def plan_phase(objects: Objects, cluster: Cluster, now: datetime, after: datetime | None) -> list[Step]:
    """The one after the phase of that time, or the first. Planned again after a lost reply, it must not skip ahead."""
    due = changed_at(objects.get("Secret", cluster.keyfile_secret)) == after
    return [next_phase(objects, cluster, now)] if due else []


def next_phase(objects: Objects, cluster: Cluster, now: datetime) -> Patch:
    live = objects.get("Secret", cluster.keyfile_secret)
    keys = keys_of(live)
    if len(keys) > 1:
        text, content = "take the old key out of the keyfile", keys[1]
    elif changed_at(live):
        patch = {"metadata": {"annotations": {meta.CHANGED_AT: None}}}
        return Patch("note that every member has the new key alone", "Secret", cluster.keyfile_secret, patch)
    else:
        text, content = "add a new key to the keyfile, beside the old", f"- {keys[0]}\n- {new_key()}\n"
    noted = {"annotations": {meta.CHANGED_AT: settled_at(now)}}
    return Patch(text, "Secret", cluster.keyfile_secret, {"metadata": noted, "data": encoded({KEYFILE_KEY: content})})
