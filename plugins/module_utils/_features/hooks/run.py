"""The hook_script module."""

from __future__ import annotations

from ..._base import values
from ..._base.data import Json
from ..._base.task import Task
from ..._engine.run import general_run, with_namespace
from ..._model.component import Hook
from ..._model.kubernetes.objects import Objects
from ..._model.steps import Step
from .manifests import config_map_name
from .plan import hook_digest, plan_hooks
from .spec import parse_hook

# A ConfigMap's name holds 253 characters, and the hash takes 11.
_hook_name = values.matching(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?", 242, "lower-case letters, digits, hyphens and dots")


def hook_script(task: Task) -> None:
    hooks = [_hook(entry, f"hooks[{index}]") for index, entry in enumerate(task.options["hooks"])]
    values.unique((hook.name for hook in hooks), "hooks")
    with general_run(task) as run:

        def plan(objects: Objects) -> list[Step]:
            steps = plan_hooks(objects, task.options["owner"], hooks, task.options["exclusive"])
            task.result["hooks"] = {
                hook.name: {"config_map": config_map_name(hook), "digest": hook_digest(objects, hook)} for hook in hooks
            }
            return with_namespace(run, steps)

        run.converge(plan)


def _hook(entry: Json, path: str) -> Hook:
    name = _hook_name(entry["name"], f"{path}.name")
    if entry["state"] == "absent":
        return Hook(name)
    if reference := (entry["config_map_ref"] or {}).get("name"):
        values.dns_name(reference, f"{path}.config_map_ref.name")
    return parse_hook(name, entry, path, values.labels(entry["labels"] or {}, f"{path}.labels"))
