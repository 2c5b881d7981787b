"""The statefulset module."""

from __future__ import annotations

from ..._base import values
from ..._base.data import name_of
from ..._base.task import Task
from ..._engine.run import general_run, with_namespace
from ..._model.kubernetes.objects import Objects
from ..._model.steps import Apply, Step
from ..volumes.plan.growth import as_grown
from ..volumes.plan.recreation import after
from ..volumes.run import Expansion, with_unfinished
from .manifests import build_workload
from .plan import plan_workloads


def statefulset(task: Task) -> None:
    owner, entries = task.options["owner"], task.options["statefulsets"]
    workloads = [build_workload(owner, entry, f"statefulsets[{index}]") for index, entry in enumerate(entries)]
    names = [workload.name for workload in workloads]
    values.unique(names, "statefulsets")
    outcomes = task.result["statefulsets"] = {name: {"change": "none"} for name in names}
    with general_run(task) as run:

        def plan(objects: Objects) -> list[Step]:
            if task.check_mode and (grown := as_grown(objects, filter(None, (one.statefulset for one in workloads)))):
                listed = ", ".join(name_of(step.live) for step in grown)
                task.warnings.append(f"This plan supposes that pvc_expansion has grown the volumes of {listed} first.")
                objects = after(objects, grown)
            steps = plan_workloads(objects, owner, workloads)
            for step in steps:
                if isinstance(step, Apply) and step.wanted["kind"] == "StatefulSet":
                    change = "created" if step.live is None else "pods" if step.new_pods else "in_place"
                    outcomes[name_of(step.wanted)]["change"] = change
            for workload in workloads:
                if workload.statefulset is None and objects.get("StatefulSet", workload.name):
                    outcomes[workload.name]["change"] = "deleted"
            return with_namespace(run, steps)

        run.converge(with_unfinished(run, plan, names), Expansion(run).perform)
