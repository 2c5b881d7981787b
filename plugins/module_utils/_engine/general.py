"""The hook_script and statefulset modules."""

from __future__ import annotations

from .._data import Json, name_of
from .._errors import Failure
from .._manifests.hook import config_map_name
from .._manifests.workload import build_workload
from .._plan.hooks import hook_digest, plan_hooks
from .._plan.objects import Objects
from .._plan.steps import Apply, Step
from .._plan.volumes import after, plan_unfinished
from .._plan.workloads import plan_workloads
from .._spec import values
from .._spec.hook import parse_hook
from .._spec.model import Hook
from .._task import Task
from .run import Run, general_run
from .volumes import Grower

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


def statefulset(task: Task) -> None:
    owner, entries = task.options["owner"], task.options["statefulsets"]
    workloads = [build_workload(owner, entry, f"statefulsets[{index}]") for index, entry in enumerate(entries)]
    names = [workload.name for workload in workloads]
    values.unique(names, "statefulsets")
    outcomes = task.result["statefulsets"] = {name: {"change": "none"} for name in names}
    with general_run(task) as run:

        def plan(objects: Objects) -> list[Step]:
            unfinished: list[Step] = [*plan_unfinished(objects, owner, names)]
            objects = after(objects, unfinished)
            steps = plan_workloads(objects, owner, workloads)
            for step in steps:
                if isinstance(step, Apply) and step.wanted["kind"] == "StatefulSet":
                    change = "created" if step.live is None else "pods" if step.new_pods else "in_place"
                    outcomes[name_of(step.wanted)]["change"] = change
            for workload in workloads:
                if workload.statefulset is None and objects.get("StatefulSet", workload.name):
                    outcomes[workload.name]["change"] = "deleted"
            return unfinished + with_namespace(run, steps)

        run.converge(plan, Grower(run).perform)


def _hook(entry: Json, path: str) -> Hook:
    name = _hook_name(entry["name"], f"{path}.name")
    if entry["state"] == "absent":
        return Hook(name)
    if reference := (entry["config_map_ref"] or {}).get("name"):
        values.dns_name(reference, f"{path}.config_map_ref.name")
    return parse_hook(name, entry, path, values.labels(entry["labels"] or {}, f"{path}.labels"))


def with_namespace(run: Run, steps: list[Step]) -> list[Step]:
    """In check mode, an earlier task may be about to create it."""
    creates = any(isinstance(step, Apply) and step.live is None for step in steps)
    if creates and not run.task.check_mode and not run.namespace_exists():
        raise Failure(f"There is no namespace {run.kube.namespace}. Create it first.")
    return steps
