"""Plans hook ConfigMaps."""

from __future__ import annotations

from collections.abc import Collection

from .._data import Json, name_of
from .._errors import InputError
from .._manifests import meta
from .._manifests.hook import HOOK_KEY, config_map_name, content_digest, hook_config_map
from .._spec.model import Cluster, Hook, Unit
from .backups import backup_hook
from .objects import Objects, ensure, remove
from .steps import Step
from .usage import config_maps_in_use


def plan_hooks(objects: Objects, owner: str, hooks: Collection[Hook], exclusive: bool = False) -> list[Step]:
    steps: list[Step] = []
    for hook in hooks:
        if hook.reference:
            _referenced(objects, hook)
        elif hook.script:
            steps += ensure(objects, owner, hook_config_map(owner, hook))
    names, wanted = {hook.name for hook in hooks}, {config_map_name(hook) for hook in hooks}
    spare = [
        live
        for live in generated_hooks(objects, owner)
        if name_of(live) not in wanted and (exclusive or name_of(live).rpartition("-")[0] in names)
    ]
    return steps + remove_unused(objects, spare)


def generated_hooks(objects: Objects, owner: str) -> list[Json]:
    return [live for live in objects.owned("ConfigMap", owner) if meta.HOOK in live["metadata"]["labels"]]


def remove_unused(objects: Objects, config_maps: list[Json], settled: Collection[str] = ()) -> list[Step]:
    used = config_maps_in_use(objects, settled) if config_maps else set()
    return [step for live in config_maps if name_of(live) not in used for step in remove(live, "no pod uses it")]


def hook_digest(objects: Objects, hook: Hook) -> str | None:
    """Changes whenever what the hook's pods would read changes."""
    if hook.reference:
        return content_digest(_referenced(objects, hook))
    return content_digest({"data": {HOOK_KEY: hook.script}}) if hook.script else None


def hook_digests(objects: Objects, cluster: Cluster, units: list[Unit]) -> dict[str, str | None]:
    hooks = [*(group.hook for unit in units for group in unit.groups), *backup_hook(cluster)]
    return {hook.name: hook_digest(objects, hook) for hook in hooks if hook.reference}


def _referenced(objects: Objects, hook: Hook) -> Json:
    path = f"{hook.path}.config_map_ref.name"
    live = objects.get("ConfigMap", hook.reference)
    if live is None:
        raise InputError(path, f"there is no ConfigMap {hook.reference} in the namespace. Create it first.")
    keys = [*(live.get("data") or {}), *(live.get("binaryData") or {})]
    if HOOK_KEY not in keys:
        raise InputError(
            path, f"ConfigMap {hook.reference} has no key {HOOK_KEY}. Its keys: {', '.join(keys) or 'none'}."
        )
    return live
