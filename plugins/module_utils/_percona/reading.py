"""Finds, among a file's documents, the one PerconaServerMongoDB that is meant."""

from __future__ import annotations

from typing import Any

from .._base.data import Json, dig
from .._base.errors import InputError

KIND = "PerconaServerMongoDB"


def choose(found: list[Any], name: str | None, path: str) -> tuple[Json, list[str]]:
    """The cluster, and the names of the other objects. `name` picks among several clusters."""
    # `kubectl get -o yaml` wraps its objects in a List.
    objects = [item for each in found for item in (each["items"] if isinstance(dig(each, "items"), list) else [each])]
    clusters = [item for item in objects if dig(item, "kind") == KIND]
    if not clusters:
        kinds = sorted({str(dig(item, "kind", default="a document with no kind")) for item in objects})
        raise InputError(path, f"it holds no {KIND}. Found: {', '.join(kinds) or 'nothing'}.")
    names = [str(dig(item, "metadata", "name")) for item in clusters]
    if len(clusters) > 1 and names.count(str(name)) != 1:
        raise InputError(path, f"it holds the clusters {', '.join(names)}. Set mongodb_name to pick exactly one.")
    others = [f"{dig(item, 'kind')}/{dig(item, 'metadata', 'name')}" for item in objects if dig(item, "kind") != KIND]
    return clusters[names.index(str(name)) if len(clusters) > 1 else 0], others
