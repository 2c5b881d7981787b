"""The storage that a member group gets: its class checked, and its size raised by autoscaling."""

from __future__ import annotations

from dataclasses import replace

from .._data import annotation, dig, name_of
from .._errors import InputError
from .._quantity import from_bytes, to_bytes
from .._spec.model import CLAIM_TEMPLATE, Group, Storage
from .._spec.values import suggestion
from .claims import capacity, claims_by_pod, class_of, requested
from .objects import Objects
from .reports import Reports


def check_class(objects: Objects, group: Group, storage: Storage) -> None:
    """Only where a claim is still to be made."""
    if claims_by_pod(objects, group.statefulset, CLAIM_TEMPLATE).keys() >= set(group.pods):
        return
    classes = objects.select_if_allowed("StorageClass")
    if classes is None:
        return
    path, names = f"{group.path}.storage.class", [name_of(item) for item in classes]
    if storage.storage_class and storage.storage_class not in names:
        hint = suggestion(storage.storage_class, names) if names else "The Kubernetes cluster has none."
        raise InputError(path, f"there is no StorageClass '{storage.storage_class}'. {hint}")
    default = any(annotation(item, "storageclass.kubernetes.io/is-default-class") == "true" for item in classes)
    if not storage.storage_class and not default:
        raise InputError(path, f"no StorageClass is the default, so name one of: {', '.join(names) or '(none)'}.")


def scaled(objects: Objects, group: Group, storage: Storage, reports: Reports) -> Storage:
    """With autoscaling, the inventory's size is a minimum."""
    templates = dig(objects.get("StatefulSet", group.statefulset), "spec", "volumeClaimTemplates")
    if not storage.autoscale or not templates:
        return storage
    autoscale, sizes = storage.autoscale, [to_bytes(storage.size), requested(templates[0])]
    for pod, claim in claims_by_pod(objects, group.statefulset, CLAIM_TEMPLATE).items():
        full = pod in reports and reports[pod].disk_used * 100 >= autoscale.threshold
        # A claim's own request carries a growth that a killed run began.
        wanted = max(requested(claim), capacity(claim) + to_bytes(autoscale.step) if full else 0)
        sizes.append(min(wanted, to_bytes(autoscale.max)))
    return storage if max(sizes) == sizes[0] else replace(storage, size=from_bytes(max(sizes)))


def as_in_template(objects: Objects, group: Group, storage: Storage) -> Storage:
    """Naming the default class later is no change, though the immutable template does not name it."""
    templates = dig(objects.get("StatefulSet", group.statefulset), "spec", "volumeClaimTemplates")
    return replace(storage, storage_class=class_of(templates[0]) or None) if templates else storage
