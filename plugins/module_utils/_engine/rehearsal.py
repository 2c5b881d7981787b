"""Lets the API server judge, without storing anything, the writes that carry a user's own values."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

from .._base.data import Json, dig, name_of
from .._base.errors import Failure, Transient
from .._features.volumes.plan.growth import Grow, Recreate
from .._kubernetes import writes
from .._kubernetes.client import ApiError, Kube
from .._model.steps import Apply, Step


def rehearse(kube: Kube, steps: Iterable[Step], must_be_allowed: bool) -> dict[str, Json]:
    """Returns the StatefulSets whose template would change, as they would be stored."""
    previews = {}
    for step in steps:
        try:
            with suppress(Transient):
                if isinstance(step, Grow):
                    writes.patch(kube, step.kind, step.name, step.patch, rehearse=True)
                elif isinstance(step, Recreate):
                    writes.delete(kube, "StatefulSet", name_of(step.live), {}, "Orphan", rehearse=True)
                    # "Already exists" comes only after authorisation, validation and admission.
                    writes.create(kube, step.wanted, rehearse=True)
                elif isinstance(step, Apply) and step.wanted["kind"] in ("Certificate", "CronJob", "Deployment"):
                    _rehearse_creation(kube, step.wanted)
                elif isinstance(step, Apply) and step.wanted["kind"] == "PersistentVolumeClaim" and step.live:
                    writes.patch(kube, step.wanted["kind"], name_of(step.live), {"spec": step.wanted["spec"]}, True)
                elif isinstance(step, Apply) and step.wanted["kind"] in ("StatefulSet", "Service"):
                    name = name_of(step.wanted)
                    if step.live is None:
                        _rehearse_creation(kube, step.wanted)
                    elif dig(step.wanted, "spec", "type", default="") == dig(step.live, "spec", "type"):
                        writes.patch(kube, "Service", name, {"spec": step.wanted["spec"]}, rehearse=True)
                    elif step.new_pods:
                        previews[name] = writes.replace_template(kube, name, step.wanted["spec"]["template"], True)
        except ApiError as error:
            if must_be_allowed or not error.is_unauthorised:
                raise Failure(f"Cannot {step.text}. {_brief(error)}") from error
    return previews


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
