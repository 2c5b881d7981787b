"""Plans hook ConfigMaps."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.data import Json, name_of
from ..._base.errors import InputError
from ..._model.component import Hook
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, ensure
from ..._model.kubernetes.usage import remove_unused
from ..._model.steps import Step
from .manifests import HOOK_KEY, config_map_name, content_digest, hook_config_map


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


def hook_digest(objects: Objects, hook: Hook) -> str | None:
    """Changes whenever what the hook's pods would read changes."""
    if hook.reference:
        return content_digest(_referenced(objects, hook))
    return content_digest({"data": {HOOK_KEY: hook.script}}) if hook.script else None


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
