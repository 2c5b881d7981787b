"""Reads StorageClasses, where the account may."""

from __future__ import annotations

from ..._base.data import Json, annotation, dig, name_of
from ..._base.errors import InputError
from ..._base.values import suggestion
from .objects import Objects

_DEFAULT_MARKS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


def default_class(objects: Objects) -> str | None:
    """Of several, Kubernetes takes the newest, and among those the first by name."""
    marked = sorted(filter(_is_default, objects.select_if_allowed("StorageClass") or []), key=name_of)
    newest = max(marked, key=lambda item: dig(item, "metadata", "creationTimestamp", default=""), default=None)
    return name_of(newest) if newest else None


def require_class(objects: Objects, wanted: str | None, path: str) -> None:
    classes = objects.select_if_allowed("StorageClass")
    if classes is None:
        return
    names = [name_of(item) for item in classes]
    if wanted and wanted not in names:
        hint = suggestion(wanted, names) if names else "The Kubernetes cluster has none."
        raise InputError(path, f"there is no StorageClass '{wanted}'. {hint}")
    if not wanted and not default_class(objects):
        raise InputError(path, f"no StorageClass is the default, so name one of: {', '.join(names) or '(none)'}.")


def _is_default(storage_class: Json) -> bool:
    return any(annotation(storage_class, mark) == "true" for mark in _DEFAULT_MARKS)
