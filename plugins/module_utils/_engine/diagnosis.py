"""Gathers what a person would look up about a pod in trouble: its state, its events, its last words."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from .._base.data import Json, dig, name_of
from .._kubernetes.client import ApiError, Kube
from .._model.kubernetes import pods
from .._model.kubernetes.claims import class_of

_LINES = 15
_DAMAGE = re.compile("corrupt|WT_TRY_SALVAGE|WT_PANIC|checksum error|--repair|Failed to start up WiredTiger", re.I)
_NO_DAMAGE = re.compile("No space left|Permission denied|not permitted|Read-only file|encrypt|Too many open", re.I)
# What CSI drivers and the local-path provisioner say when no later attempt can work.
_NEVER_PROVISIONED = re.compile("ProvisioningFailed.*(InvalidArgument|OutOfRange|only support|not support)", re.I)


def warnings_about(kube: Kube, resource: Json | None, since: str = "", probes: bool = False) -> list[str]:
    events: list[Json] = []
    if resource:
        with suppress(ApiError):
            events = kube.select("Event", fields=f"involvedObject.uid={resource['metadata']['uid']},type=Warning")
    events = sorted((event for event in events if _time(event) >= since), key=_time)
    # Every new pod has these two for a while.
    usual = ["unbound immediate PersistentVolumeClaims", *([] if probes else ["Readiness probe"])]
    lines = [f"Event {event.get('reason')}: {event.get('message', '').strip()}" for event in events]
    return list(dict.fromkeys(line for line in lines if not any(text in line for text in usual)))[-3:]


def _time(event: Json) -> str:
    return str(event.get("lastTimestamp") or event.get("eventTime") or "")


def event_time(kube: Kube) -> str:
    """The present, for `since`."""
    return f"{kube.now():%Y-%m-%dT%H:%M:%S}"


def claim_warnings(kube: Kube, pod: Json | None, since: str = "") -> list[str]:
    """About the claims that keep a pod from being scheduled."""
    volumes = [] if dig(pod, "spec", "nodeName") else dig(pod, "spec", "volumes", default=[])
    names = filter(None, (dig(volume, "persistentVolumeClaim", "claimName") for volume in volumes))
    return [
        f"Claim {name} has no volume. {line}"
        for name in names
        if dig(claim := kube.get("PersistentVolumeClaim", name), "status", "phase") == "Pending"
        for line in warnings_about(kube, claim, since)[-1:] or [f"Its class is {class_of(claim or {}) or 'not set'}."]
    ]


def is_never_provisioned(kube: Kube, pod: Json | None, since: str) -> bool:
    """The cause of an earlier refusal may have been mended."""
    return any(map(_NEVER_PROVISIONED.search, claim_warnings(kube, pod, since)))


def explain_pod(kube: Kube, pod: Json) -> list[str]:
    lines = warnings_about(kube, pod, probes=pods.server_runs(pod))
    failed = [status for status in pods.statuses(pod) if _ended(status)]
    for status in failed or pods.statuses(pod)[:1]:
        started_again = bool(_ended(status)) and "running" in status["state"] and not status.get("ready")
        output = container_log(kube, name_of(pod), status["name"], started_again) or _ended(status).get("message", "")
        if telling := last_words(output):
            lines += [f"Output of container {status['name']}:", *(f"  {line}" for line in telling)]
    return lines


def is_damaged(explanation: list[str]) -> bool:
    """By a member's output. A full disk, a wrong key or a wrong owner has a better remedy than a new volume."""
    output = "\n".join(explanation)
    return bool(_DAMAGE.search(output)) and not _NO_DAMAGE.search(output)


def _ended(status: Json) -> Json:
    ended: Json = dig(status, "state", "terminated") or dig(status, "lastState", "terminated", default={})
    return ended if ended.get("exitCode") else {}


def container_log(kube: Kube, pod: str, container: str, previous: bool = False) -> str:
    """Its end, or nothing if that cannot be had."""
    with suppress(ApiError):
        return kube.log(pod, container, 400, previous, patient=False)
    return ""


def last_words(output: str) -> list[str]:
    """A hook's lines, and MongoDB's errors without the hundreds of lines around them."""
    lines = []
    for line in output.splitlines():
        try:
            entry = json.loads(line)
            if entry["s"] in ("E", "F") and entry["c"] != "BACKTRACE" and "Frame" not in entry["msg"]:
                lines.append(f"{entry['msg'].strip()} {json.dumps(entry.get('attr', ''))}"[:400])
        except (ValueError, KeyError, TypeError):
            lines.append(line[:400])
    return lines[-_LINES:]
