"""Which ConfigMaps pods use, or will use when they next start."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ..._base.data import Json, dig, is_terminating, name_of
from ..member import Place
from ..steps import Delete, Step
from .objects import Objects, title


@dataclass(frozen=True)
class DeleteUnused(Delete):
    routine = True  # A backup's pod may let go of it at any time.


def config_maps_in_use(objects: Objects, settled: Collection[str] = ()) -> set[str]:
    """`settled` names StatefulSets, and others after their kind, that will have let go of what they use now."""
    pods = [
        pod["spec"]
        for pod in objects.select("Pod")
        if dig(pod, "status", "phase") not in ("Succeeded", "Failed")
        and Place.of(name_of(pod)).statefulset not in settled
    ]
    templates = [item["spec"] for item in objects.select("StatefulSet") if name_of(item) not in settled]
    for kind in ("Deployment", "DaemonSet", "CronJob"):
        templates += [
            item["spec"] for item in objects.select_if_allowed(kind) or [] if f"{kind} {name_of(item)}" not in settled
        ]
    return set(_references(pods + templates))


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _references(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("configMap", "configMapRef", "configMapKeyRef"):
                yield item.get("name", "")
            else:
                yield from _references(item)


def remove_unused(objects: Objects, config_maps: list[Json], settled: Collection[str] = ()) -> list[Step]:
    used = config_maps_in_use(objects, settled) if config_maps else set()
    unused = [live for live in config_maps if name_of(live) not in used and not is_terminating(live)]
    return [DeleteUnused(f"delete {title(live)}: no pod uses it", live) for live in unused]
