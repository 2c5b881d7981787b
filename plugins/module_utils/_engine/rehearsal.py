"""Lets the API server judge, without storing anything, the writes that carry a user's own values."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

from .._base.data import Json, name_of
from .._base.errors import Failure, Transient
from .._kubernetes import writes
from .._kubernetes.client import ApiError, Kube
from .._model.steps import Apply, Delete, Patch, Step


def rehearse(kube: Kube, steps: Iterable[Step], must_be_allowed: bool) -> dict[str, Json]:
    """Returns the StatefulSets whose template would change, as they would be stored."""
    previews: dict[str, Json] = {}
    for step in steps:
        try:
            with suppress(Transient):
                for part in step.rehearsals:
                    previews |= _rehearse(kube, part)
        except ApiError as error:
            if must_be_allowed or not error.is_unauthorised:
                raise Failure(f"Cannot {step.text}. {_brief(error)}") from error
    return previews


def _rehearse(kube: Kube, step: Step) -> dict[str, Json]:
    if isinstance(step, Patch):
        writes.patch(kube, step.kind, step.name, step.patch, rehearse=True)
    elif isinstance(step, Delete):
        writes.delete(kube, step.live["kind"], name_of(step.live), {}, step.propagation, rehearse=True)
    elif isinstance(step, Apply):
        kind, name, spec = step.wanted["kind"], name_of(step.wanted), step.wanted.get("spec", {})
        always = kind in ("Certificate", "CronJob", "Deployment", "NetworkPolicy")
        if always or (kind in ("StatefulSet", "Service") and not step.live):
            _rehearse_creation(kube, step.wanted)
        elif kind == "StatefulSet" and step.new_pods:
            return {name: writes.replace_template(kube, name, spec["template"], rehearse=True)}
        elif step.live and (
            kind == "PersistentVolumeClaim" or (kind == "Service" and spec.get("type") == step.live["spec"]["type"])
        ):
            writes.patch(kube, kind, name, {"spec": spec}, rehearse=True)
    return {}


def _rehearse_creation(kube: Kube, wanted: Json) -> None:
    try:
        writes.create(kube, wanted, rehearse=True)
    except Transient:
        # The namespace is still to be made. Another can validate the object, though not admit it.
        try:
            writes.create(kube, wanted, rehearse=True, namespace="default")
        except ApiError as error:
            if error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise


def _brief(error: ApiError) -> str:
    """For a patch with an unknown field, the message quotes the whole object before it comes to the point."""
    _quoted, marker, point = str(error).rpartition("strict decoding error: ")
    return f"Kubernetes refused: {point}" if marker else str(error)
