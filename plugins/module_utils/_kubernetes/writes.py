"""Writes objects. Where a write names the version that it saw, a race ends in a fresh look."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

from .._base.data import MANAGER, Json, merged, name_of
from .._base.errors import Transient
from .._model.kubernetes.meta import NUDGED
from .client import ApiError, Kube

_WRITE = {"fieldManager": MANAGER, "fieldValidation": "Strict"}
_REHEARSE = _WRITE | {"dryRun": "All"}
_JSON_PATCH = "application/json-patch+json"


@contextmanager
def _racing() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
            raise Transient(str(error)) from error
        raise


def create(kube: Kube, wanted: Json, rehearse: bool = False, namespace: str | None = None) -> Json:
    """Not an apply, which would take over an object that someone else has just made."""
    with _racing():
        return kube.call("POST", kube.url(wanted["kind"], "", namespace), _REHEARSE if rehearse else _WRITE, wanted)


def update(kube: Kube, wanted: Json, live: Json) -> None:
    live = _own_by_apply(kube, live)
    body = merged(wanted, {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}})
    with _racing():
        url = kube.url(live["kind"], name_of(live))
        kube.call("PATCH", url, _WRITE | {"force": "true"}, body, "application/apply-patch+yaml")


def patch(kube: Kube, kind: str, name: str, changes: Json, rehearse: bool = False) -> Json:
    with _racing():
        query = _REHEARSE if rehearse else _WRITE
        return kube.call("PATCH", kube.url(kind, name), query, changes, "application/merge-patch+json")


def replace_template(kube: Kube, name: str, template: Json, rehearse: bool = False) -> Json:
    operations = [{"op": "replace", "path": "/spec/template", "value": template}]
    with _racing():
        return kube.call(
            "PATCH", kube.url("StatefulSet", name), _REHEARSE if rehearse else _WRITE, operations, _JSON_PATCH
        )


def delete(
    kube: Kube, kind: str, name: str, preconditions: Json, propagation: str = "Background", rehearse: bool = False
) -> None:
    with _racing():
        try:
            body = {"preconditions": preconditions, "propagationPolicy": propagation, "dryRun": ["All"] * rehearse}
            kube.call("DELETE", kube.url(kind, name), body=body)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise


def nudge(kube: Kube, pod: str) -> bool:
    """Any change to a pod makes its kubelet probe it and resize its volumes now, instead of on its next round."""
    with suppress(ApiError, Transient):
        return bool(patch(kube, "Pod", pod, {"metadata": {"annotations": {NUDGED: f"{time.time():.1f}"}}}))
    return False


def _own_by_apply(kube: Kube, live: Json) -> Json:
    """An apply drops a field only if an apply set it, so our creates and patches are relabelled as one."""
    entries = live["metadata"].get("managedFields", [])
    ours = [entry for entry in entries if entry["manager"] == MANAGER and not entry.get("subresource")]
    if all(entry["operation"] == "Apply" for entry in ours):
        return live
    joined = ours[0] | {"operation": "Apply", "fieldsV1": merged(*(entry["fieldsV1"] for entry in ours))}
    metadata = {
        "resourceVersion": live["metadata"]["resourceVersion"],
        "managedFields": [joined, *(entry for entry in entries if entry not in ours)],
    }
    return patch(kube, live["kind"], name_of(live), {"metadata": metadata})
