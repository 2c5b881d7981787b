"""What `--diff` shows for a step."""

from __future__ import annotations

import json
from typing import Any

import yaml

from .._base.data import Json, dig, digest, name_of
from .._model.kubernetes import meta
from .._model.kubernetes.compare import shaped_like
from .._model.kubernetes.objects import title
from .._model.kubernetes.pods import former
from .._model.steps import Apply, Delete, Patch, Step

_SCRIPTS = ("start.sh", "ready.sh", "agent.sh", "job.sh", "certificate.sh")
_BOOKKEEPING = (meta.APPLIED, meta.TEMPLATE, meta.ASPECTS)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def render(step: Step, previews: dict[str, Json]) -> Json | None:
    match step:
        case Apply():
            before, after = shaped_like(step.live, step.wanted), step.wanted
            if step.live and step.new_pods and (preview := previews.get(name_of(after))):
                # Whole templates, defaults and all, so that what is dropped shows as well.
                before = before | {"spec": before["spec"] | {"template": step.live["spec"]["template"]}}
                after = after | {"spec": after["spec"] | {"template": preview["spec"]["template"]}}
            return _diff(title(after), _hidden(before, before), _hidden(after, before))
        case Delete():
            return _diff(title(step.live), {"kind": step.live["kind"], "name": name_of(step.live)}, None)
        case Patch(kind="PersistentVolumeClaim"):
            return _diff(f"{step.kind} {step.name}", step.before, dig(step.patch, "spec", "resources", "requests"))
    return None


def _diff(header: str, before: Json | None, after: Json | None) -> Json:
    before_text, after_text = (
        yaml.dump(_tidy(side), Dumper=_Dumper, width=200) if side else "" for side in (before, after)
    )
    return {"before_header": header, "after_header": header, "before": before_text, "after": after_text}


def _hidden(resource: Json | None, before: Json | None) -> Json | None:
    if resource and former(dig(resource, "spec", "template")):  # It may have passwords in plain text.
        return resource | {"spec": resource["spec"] | {"template": "(its former owner's)"}}
    if resource is None or "data" not in resource:
        return resource
    data, old = resource["data"], (before or resource).get("data", {})
    if resource["kind"] == "Secret":
        return resource | {"data": {key: "(hidden)" if old.get(key) == data[key] else "(hidden, new)" for key in data}}
    if meta.FILES_OF in resource["metadata"].get("labels", {}):
        scripts = {key: f"(script {digest(data[key])})" for key in _SCRIPTS if key in data}
        return resource | {"data": data | scripts}
    return resource


def _tidy(value: Any) -> Any:
    def keep(pairs: list[tuple[str, Any]]) -> Json:
        return {key: item for key, item in pairs if key not in _BOOKKEEPING and (item or key != "annotations")}

    return json.loads(json.dumps(value), object_pairs_hook=keep)
