"""The revision module."""

from __future__ import annotations

from ..._base import values
from ..._base.clock import uptime
from ..._base.data import Json, annotation, is_taken_in, name_of
from ..._base.errors import Failure
from ..._base.task import Task
from ..._engine.diagnosis import explain_pod
from ..._engine.run import Run, general_run, with_namespace
from ..._model.kubernetes import meta, pods
from ..._model.steps import Step
from .plan import AwaitAvailable, is_unprobed, plan_revisions, unavailable
from .spec import check_names, parse_addon

# With no probe, a program that has failed counts as Ready until its kubelet, which may be busy, has noticed.
_TRIAL_SECONDS = 12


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
    available_since = uptime()

    def obstacle() -> str:
        nonlocal available_since
        live = run.kube.get("Deployment", name)
        if reason := unavailable(live):
            available_since = uptime()
        elif live and is_unprobed(live) and uptime() - available_since < _TRIAL_SECONDS:
            return f"it has no readiness probe, and has yet to stay available for {_TRIAL_SECONDS} s"
        if live and reason:
            found, template = run.kube.select("Pod", live["spec"]["selector"]["matchLabels"]), live["spec"]["template"]
            current = [pod for pod in found if _stamps(pod) == _stamps(template) and not pods.is_ready(pod)]
            waiting[:] = sorted(current, key=pods.is_failing, reverse=True)
            if is_taken_in(live) and any(map(pods.is_failing, waiting)):
                raise Failure(f"Deployment {name} is not available: {reason}.\n{advice()}")
        return reason

    def advice() -> str:
        lines = [
            line
            for pod in waiting[:1]
            for line in (f"{name_of(pod)}: {pods.situation(pod) or 'not ready'}", *explain_pod(run.kube, pod))
        ]
        return "\n".join([*lines, "Mend it and run again, or activate the earlier revision."])

    run.wait(obstacle, f"Deployment {name}", advice, run.timeout + _TRIAL_SECONDS)


def _stamps(item: Json) -> list[str]:
    return [annotation(item, key) for key in (meta.TEMPLATE, meta.SECRETS)]
