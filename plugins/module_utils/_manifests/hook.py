"""The ConfigMap that carries a hook."""

from __future__ import annotations

from .._data import Json, digest
from .._spec.model import Hook
from .meta import HOOK, owner_labels, resource

HOOK_KEY = "hook.sh"


def config_map_name(hook: Hook) -> str | None:
    """The ConfigMap to mount, if there is a hook at all."""
    if hook.reference:
        return hook.reference
    return f"{hook.name}-{digest(hook.script)}" if hook.script else None


def hook_config_map(owner: str, hook: Hook) -> Json:
    labels = hook.labels | owner_labels(owner) | {HOOK: "generated"}
    return resource("ConfigMap", str(config_map_name(hook)), labels, immutable=True, data={HOOK_KEY: hook.script})


def content_digest(config_map: Json) -> str:
    return digest([config_map.get("data") or {}, config_map.get("binaryData") or {}])
