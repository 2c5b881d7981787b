"""The ConfigMap that carries a hook."""

from __future__ import annotations

from ..._base.data import Json, digest
from ..._model.component import Hook
from ..._model.kubernetes.meta import HOOK, owner_labels, resource

HOOK_KEY = "hook.sh"


HOOK_DIR = "/etc/operatorless/hook"
RUN_HOOK = r"""fail() {
  echo "$1"
  exit 1
}

run_hook() {
  local hook=(/etc/operatorless/hook/hook.sh) status=0 line
  [[ $(head -c 2 "${hook[0]}") == '#!' ]] || hook=(bash "${hook[0]}")
  export HOOK_ENV_FILE=$private/hook.env
  : >"$HOOK_ENV_FILE"
  # In the background, because bash handles no signal while it waits for a foreground child.
  timeout --kill-after=5 "$1" "${hook[@]}" &
  wait $! || status=$?
  if ((status && SECONDS >= $1)); then fail "The hook did not finish within $1 s."; fi
  if ((status)); then fail "The hook failed with status $status."; fi
  while IFS= read -r line || [[ $line ]]; do
    line=${line#export }
    [[ $line && $line != '#'* ]] || continue
    [[ $line =~ ^[A-Za-z_][A-Za-z0-9_]*= ]] || fail 'Every line of $HOOK_ENV_FILE must read NAME=value.'
    variables+=("$line")
  done <"$HOOK_ENV_FILE"
}

"""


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


def hook_entry(hook: Hook) -> Json:
    source = {"config_map_ref": {"name": hook.reference}} if hook.reference else {"script": hook.script}
    return {"name": hook.name, "labels": hook.labels, **source}
