"""The revision module."""

from __future__ import annotations

from .._data import Json, annotation, dig, name_of
from .._errors import Failure
from .._manifests import meta
from .._plan import pods
from .._plan.revisions import AwaitAvailable, plan_revisions, unavailable
from .._plan.steps import Step
from .._spec import values
from .._spec.addons import check_names, parse_addon
from .._task import Task
from .diagnosis import explain_pod
from .general import with_namespace
from .run import Run, general_run
from .waiting import wait_until_clear


def revision(task: Task) -> None:
    options = task.options
    addons = [parse_addon(entry, f"workloads[{index}]") for index, entry in enumerate(options["workloads"])]
    check_names(addons, {})
    prune = None if options["prune"] is None else values.labels(options["prune"], "prune")
    task.result["workloads"] = {addon.name: addon.active and addon.deployment(addon.active) for addon in addons}
    with general_run(task) as run:
        run.converge(
            lambda objects: with_namespace(run, plan_revisions(objects, options["owner"], addons, prune)),
            lambda step: perform_revision(run, step),
        )


def perform_revision(run: Run, step: Step) -> None:
    if isinstance(step, AwaitAvailable):
        _await(run, step.deployment)
    else:
        run.write(step)


def _await(run: Run, name: str) -> None:
    waiting: list[Json] = []

    def obstacle() -> str:
        live = run.kube.get("Deployment", name)
        reason = unavailable(live)
        if live and reason:
            found, template = run.kube.select("Pod", live["spec"]["selector"]["matchLabels"]), live["spec"]["template"]
            current = [pod for pod in found if _stamps(pod) == _stamps(template) and not pods.is_ready(pod)]
            waiting[:] = sorted(current, key=pods.is_failing, reverse=True)
            taken_in = dig(live, "status", "observedGeneration") == live["metadata"]["generation"]
            if taken_in and any(map(pods.is_failing, waiting)):
                raise Failure(f"Deployment {name} is not available: {reason}.\n{advice()}")
        return reason

    def advice() -> str:
        lines = [
            line
            for pod in waiting[:1]
            for line in (f"{name_of(pod)}: {pods.situation(pod) or 'not ready'}", *explain_pod(run.kube, pod))
        ]
        return "\n".join([*lines, "Mend it and run again, or activate the earlier revision."])

    wait_until_clear(run, obstacle, f"Deployment {name}", advice)


def _stamps(item: Json) -> list[str]:
    return [annotation(item, key) for key in (meta.TEMPLATE, meta.SECRETS)]
