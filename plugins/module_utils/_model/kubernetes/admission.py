"""Tells what an admission webhook made of our values from what somebody changed afterwards."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..._base.data import MANAGER, Json, dig
from . import meta

# Admission rewrites these at every write, so writing again would never end. Each group is a field that has one owner.
_REWRITTEN = (
    # Registry mirrors and resource policies.
    re.compile(r"(.*[cC]ontainers\[[^]]+\]\.(?:image|imagePullPolicy|resources(?:\..*)?))"),
    # Placement policies add to these lists, which Kubernetes owns and replaces whole.
    re.compile(r"(.*\.spec\.(?:tolerations|affinity\.\w+\.\w+DuringExecution))(?:[.\[].*)?"),
)


def without_rewrites(changed: list[str], live: Json) -> list[str]:
    """Kubernetes notes who owns a field before admission runs. A later edit takes the field from us."""
    stamp = meta.TEMPLATE if dig(live, "spec", "template") else meta.APPLIED
    fields = {path: found[1] for path in changed for pattern in _REWRITTEN if (found := pattern.fullmatch(path))}
    if not fields or any(path.endswith(stamp) for path in changed):
        return changed
    entries = [entry for entry in dig(live, "metadata", "managedFields", default=[]) if entry["manager"] == MANAGER]
    ours = {path for entry in entries for path in _paths(entry.get("fieldsV1", {}), "")}
    return [path for path in changed if fields.get(path) not in ours]


def _paths(fields: Json, parent: str) -> Iterator[str]:
    """As `compare.differences` spells them."""
    for key, inner in fields.items():
        if key.startswith(("f:", "k:")):
            path = (
                f"{parent}.{key[2:]}".lstrip(".") if key[0] == "f" else f"{parent}[{json.loads(key[2:]).get('name')}]"
            )
            yield path
            yield from _paths(inner, path)
