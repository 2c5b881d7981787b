"""The pvc_expansion module."""

from __future__ import annotations

import json
import time
from collections.abc import Collection

from ..._base import values
from ..._base.data import MANAGER, Json, by_name, dig, is_taken_in, is_terminating, name_of
from ..._base.errors import Failure, LookAgain, StartOver
from ..._base.quantity import from_bytes
from ..._base.task import Task
from ..._engine.deadlines import Deadline
from ..._engine.diagnosis import warnings_about
from ..._engine.run import Planner, Run, general_run
from ..._kubernetes import writes
from ..._model.kubernetes import meta
from ..._model.kubernetes.claims import ONLINE_SECONDS, awaits_node, capacity, resize_error
from ..._model.kubernetes.objects import Objects
from ..._model.member import Place
from ..._model.steps import Step
from .plan.growth import AwaitCapacity, Volume, plan_volumes
from .plan.recreation import SAVED_KEY, FinishRecreate, Recreate, after, plan_unfinished
from .plan.unbound import DropClaim

_CLAIM = "PersistentVolumeClaim"
# How long an error must last to count: the one on the claim may be from before this attempt.
_ERROR_SECONDS = 10
# A kubelet that could not be woken comes round by itself within this time.
_UNNUDGED_SECONDS = 150


def pvc_expansion(task: Task) -> None:
    volumes = [
        Volume(
            statefulset=values.dns_name(entry["statefulset"], f"volumes[{index}].statefulset"),
            claim_template=entry["claim_template"],
            size=values.byte_size(entry["size"], f"volumes[{index}].size"),
            storage_class=entry["storage_class"],
            path=f"volumes[{index}]",
        )
        for index, entry in enumerate(task.options["volumes"])
    ]
    names = [volume.statefulset for volume in volumes]
    with general_run(task) as run:
        expansion = Expansion(run)
        task.result["restart_needed"] = expansion.restart_needed

        def plan(objects: Objects) -> list[Step]:
            task.result["missing"] = [name for name in names if objects.get("StatefulSet", name) is None]
            return expansion.admit(plan_volumes(objects, run.owner, volumes))

        run.converge(with_unfinished(run, plan, names), expansion.perform)
    if expansion.restart_needed and task.options["lock"] is None:
        task.warnings.append(f"Restart {', '.join(expansion.restart_needed)} to finish growing, then run this again.")


def drop_claim(run: Run, step: DropClaim) -> None:
    name, seen = name_of(step.claim), step.claim["metadata"]
    # Its version, so that one which has just been bound stays.
    writes.delete(run.kube, _CLAIM, name, {"uid": seen["uid"], "resourceVersion": seen["resourceVersion"]})
    if step.pod:
        writes.delete(run.kube, "Pod", name_of(step.pod), {"uid": step.pod["metadata"]["uid"]})
    run.wait(lambda: name if dig(run.kube.get(_CLAIM, name), "metadata", "uid") == seen["uid"] else "", "a claim to go")


class Expansion:
    def __init__(self, run: Run) -> None:
        self._run, self._kube = run, run.kube
        self._awaited: dict[str, AwaitCapacity] = {}
        self.restart_needed: list[str] = []

    def admit(self, steps: list[Step]) -> list[Step]:
        """Notes the claims, to be awaited side by side. A template waits while a claim waits for a restart."""
        waits = [step for step in steps if isinstance(step, AwaitCapacity)]
        self._awaited = {name_of(step.claim): step for step in waits if step.pods[0] not in self.restart_needed}
        held = {Place.of(pod).statefulset for pod in self.restart_needed}
        return [
            step
            for step in steps
            if not (isinstance(step, Recreate) and name_of(step.live) in held)
            and (step not in waits or step in self._awaited.values())
        ]

    def perform(self, step: Step) -> None:
        match step:
            case AwaitCapacity():
                self._await_capacity()
                raise LookAgain
            case Recreate():
                self._recreate(step)
            case FinishRecreate():
                self._finish(step.saved, step.wanted)
                self._run.report(step)
                raise StartOver
            case DropClaim():
                drop_claim(self._run, step)
            case _:
                self._run.write(step)

    def _await_capacity(self) -> None:
        since: dict[tuple[str, str], float] = {}
        allowance: dict[str, float] = {}
        deadline = Deadline(self._run.timeout)
        while self._awaited:
            objects, now = self._run.look(), time.monotonic()
            claims = by_name(objects.select(_CLAIM))
            for name, wait in list(self._awaited.items()):
                claim, pod = claims.get(name), wait.pods[0]
                error = resize_error(claim) if claim else "it was deleted"
                lasted = now - since.setdefault((name, error or str(claim and awaits_node(claim))), now)
                if claim and capacity(claim) >= wait.size:
                    self._run.say(f"claim {name} now holds {from_bytes(capacity(claim))}")
                elif claim is None or (error and lasted > _ERROR_SECONDS) or deadline.expired:
                    raise self._failure(name, wait, error or f"nothing happened for {self._run.timeout} s")
                elif error or not awaits_node(claim):
                    continue
                elif objects.get("Pod", pod) is None:
                    self._run.say(f"claim {name} has grown, and its file system will when a pod mounts it")
                elif name not in allowance:
                    allowance[name] = ONLINE_SECONDS if self._run.nudge(pod) else _UNNUDGED_SECONDS
                    continue
                elif lasted > min(allowance[name], self._run.timeout / 2):
                    self._run.say(f"claim {name} has grown, and its file system will when {pod} restarts")
                    self.restart_needed.append(pod)
                else:
                    continue
                del self._awaited[name]
                deadline.extend()
            time.sleep(0.3 if self._awaited else 0)

    def _failure(self, name: str, wait: AwaitCapacity, error: str) -> Failure:
        lines = [
            f"Claim {name} did not grow to {from_bytes(wait.size)}: {error}",
            *warnings_about(self._kube, wait.claim),
            "Its pod was not touched. Mend the cause and run again, or ask for a smaller size above its capacity.",
        ]
        return Failure("\n".join(lines))

    def _recreate(self, step: Recreate) -> None:
        name, seen = name_of(step.live), step.live["metadata"]
        labels = {meta.MANAGED_BY: MANAGER, meta.SAVED: "true"}
        labels |= {meta.INSTANCE: self._run.owner} if self._run.owner else {}
        data = {SAVED_KEY: json.dumps(step.wanted)}
        saved = writes.create(self._kube, meta.resource("ConfigMap", f"{name}-saved-statefulset", labels, data=data))
        preconditions = {"uid": seen["uid"], "resourceVersion": seen["resourceVersion"]}
        writes.delete(self._kube, "StatefulSet", name, preconditions, "Orphan")
        self._finish(saved, step.wanted)

    def _finish(self, saved: Json, wanted: Json) -> None:
        """A StatefulSet that is there was either never deleted or is already back. Either way the copy can go."""
        deadline = Deadline(self._run.timeout)
        while is_terminating(live := self._kube.get("StatefulSet", name_of(wanted))):
            if deadline.expired:
                raise Failure(
                    f"StatefulSet {name_of(wanted)} is still being deleted after {self._run.timeout} s; its "
                    f"finalizers are {(live or {})['metadata'].get('finalizers')}. Its pods run on. "
                    f"Run again once it is gone: ConfigMap {name_of(saved)} holds its definition."
                )
            time.sleep(0.05)
        if live is None:
            writes.create(self._kube, wanted)
        writes.delete(self._kube, "ConfigMap", name_of(saved), {"uid": saved["metadata"]["uid"]})
        # Until then its pods have no owner, and the next run would have to wait.
        while (live := self._kube.get("StatefulSet", name_of(wanted))) and not (is_taken_in(live) or deadline.expired):
            time.sleep(0.05)


def with_unfinished(run: Run, plan: Planner, names: Collection[str] = ()) -> Planner:
    """For every plan that may recreate a StatefulSet: a try that lost a race or a reply has left that half done."""

    def whole(objects: Objects) -> list[Step]:
        unfinished = plan_unfinished(objects, run.owner, names)
        return [*unfinished, *plan(after(objects, unfinished))]

    return whole


def finish_recreating(run: Run) -> None:
    """After a killed growth, a StatefulSet may be missing."""
    run.converge(with_unfinished(run, lambda _objects: []), Expansion(run).perform)
