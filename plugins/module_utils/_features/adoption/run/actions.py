"""Carries out the steps of an adoption."""

from __future__ import annotations

from functools import partial

from ...._base.data import Json, condition, dig, name_of
from ...._base.errors import Failure, Transient
from ...._engine.diagnosis import explain_pod
from ...._engine.run import Planner, Run
from ...._kubernetes import writes
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import title
from ...._model.steps import Step
from ...volumes.run import Expansion
from ..plan.owners import pods_of
from ..plan.steps import AlignPods, PutBack, PutTemplate, Reown, RunOnce, Withdraw


def carry_out(run: Run, plan: Planner) -> None:
    run.converge(plan, partial(_perform, run))


def _perform(run: Run, step: Step) -> None:
    match step:
        case Withdraw():
            _withdraw(run, step.live, step.propagation)
        case PutBack():
            writes.create(run.kube, step.wanted)
        case PutTemplate():
            writes.replace_template(run.kube, step.statefulset, step.template)
        case AlignPods():
            _align(run, step.statefulset)
        case Reown():
            owner = _existing(run, step.kind, step.name)
            reference: Json = {"apiVersion": meta.API_VERSIONS[step.kind], "kind": step.kind, "name": step.name}
            reference |= {"uid": owner["metadata"]["uid"], "controller": True}
            for kind, name in step.dependents:
                writes.patch(run.kube, kind, name, {"metadata": {"ownerReferences": [reference]}})
        case RunOnce():
            _run_once(run, step.job)
        case _:
            Expansion(run).perform(step)


def _existing(run: Run, kind: str, name: str) -> Json:
    if (live := run.kube.get(kind, name)) is None:
        raise Transient(f"{kind} {name} has gone")
    return live


def _withdraw(run: Run, live: Json, propagation: str) -> None:
    kind, name, uid = live["kind"], name_of(live), live["metadata"]["uid"]

    def obstacle() -> str:
        found = run.kube.get(kind, name)
        holding = ", ".join(dig(found, "metadata", "finalizers", default=["its shutdown"]))
        return f"{title(live)} waits for {holding}" if dig(found, "metadata", "uid") == uid else ""

    writes.delete(run.kube, kind, name, {"uid": uid}, propagation)
    run.wait(obstacle, f"{title(live)} to go")


def _align(run: Run, name: str) -> None:
    run.wait(
        lambda: (
            "" if dig(_existing(run, "StatefulSet", name), "status", "updateRevision") else "it has no revision yet"
        ),
        f"Kubernetes to take in StatefulSet {name}",
    )
    live = _existing(run, "StatefulSet", name)
    labels = {"controller-revision-hash": live["status"]["updateRevision"]}
    for pod in filter(pods.former, pods_of(run.look(), live)):
        writes.patch(run.kube, "Pod", name_of(pod), {"metadata": {"labels": labels}})


def _run_once(run: Run, job: Json) -> None:
    """One that a killed run began is followed to its end, unless the inventory has changed its image since."""
    name = name_of(job)

    def image(one: Json) -> str:
        return str(one["spec"]["template"]["spec"]["containers"][0]["image"])

    if (live := run.kube.get("Job", name)) and (condition(live, "Failed") or image(live) != image(job)):
        _withdraw(run, live, "Foreground")
    live = run.kube.get("Job", name) or writes.create(run.kube, job)

    def obstacle() -> str:
        pod = next(iter(run.kube.select("Pod", {"batch.kubernetes.io/controller-uid": live["metadata"]["uid"]})), None)
        if pod and (pod["status"]["phase"] == "Failed" or pods.is_failing(pod)):
            lines = [f"Job {name} failed: {pods.situation(pod)}", *explain_pod(run.kube, pod)]
            _withdraw(run, live, "Foreground")
            raise Failure("\n".join(lines))
        return "" if dig(pod, "status", "phase") == "Succeeded" else pods.situation(pod) or "it is running"

    run.wait(obstacle, f"Job {name}")
    writes.delete(run.kube, "Job", name, {"uid": live["metadata"]["uid"]})
