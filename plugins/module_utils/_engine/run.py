"""One module's work in a namespace: look, plan, and hand the steps to the executor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from .._base import values
from .._base.data import name_of
from .._base.errors import Failure, LookAgain, Stale, StartOver, Transient, WindowClosed
from .._base.task import Task
from .._kubernetes import writes
from .._kubernetes.access import resolve
from .._kubernetes.client import Kube
from .._kubernetes.lock import Lock, LockLost
from .._kubernetes.permissions import lacking
from .._kubernetes.snapshot import Snapshot
from .._model import rights
from .._model.kubernetes import meta
from .._model.kubernetes.objects import Objects
from .._model.kubernetes.quotas import check_quotas
from .._model.steps import Apply, Delete, Patch, Restart, Scale, Step, Write, changes
from .deadlines import Deadline, wait_until_clear
from .executor import Bounds, Executor, Look, Perform
from .rehearsal import rehearse
from .trail import Trail

Planner = Callable[[Objects], list[Step]]
_T = TypeVar("_T")


class Run(Executor):
    def __init__(self, task: Task, namespace: str, bounds: Bounds, timeout: int = 60) -> None:
        held = task.options.get("lock") or {}
        # A lock that has been through cluster_plan carries the approved plan to the later modules.
        approved = frozenset(held["approved"]) if "approved" in held else None
        super().__init__(task, replace(bounds, approved=approved))
        self.owner, self.timeout, self._namespace = bounds.owner, timeout, namespace
        self.lock = Lock(self.kube, held["name"], held["holder"]) if held else None
        self.own_lock: Lock | None = None
        self._trail: Trail | None = None

    @cached_property
    def kube(self) -> Kube:
        """Made on first use, because a run on Atlas may need no Kubernetes."""
        return Kube(resolve(self.task.options), self._namespace)

    @property
    def trail(self) -> Trail | None:
        """Work under a cluster's lock goes into that cluster's history, whichever owner it is done for."""
        if self._trail is None and self.lock and not self.task.check_mode:
            self._trail = Trail(self, self.kube, self.lock.name.rpartition("-mongodb-")[0], self.lock)
        return self._trail

    def announce(self, steps: Sequence[Step]) -> None:
        if self.trail:
            self.trail.begin(steps)

    def report(self, step: Step) -> None:
        super().report(step)
        if self.trail and changes([step]):
            self.trail.did(step)

    def look(self) -> Objects:
        return Snapshot(self.kube, self.owner)

    def converge(self, plan: Planner, perform: Perform | None = None) -> None:
        """Plans again after a race or a transient error, since the rest of the plan may be void."""
        deadline, done = None, set()
        while True:
            try:
                look = Look(objects := self.look())
                steps = plan(objects)
                self.vet(steps, objects)
                for step in steps:
                    self.execute(step, perform or self.write, look)
                    if step.identity not in done:  # One that every plan repeats is no progress.
                        deadline = None
                    done.add(step.identity)
                return
            except StartOver:
                continue
            except LookAgain:
                deadline = None
            except Transient as error:
                deadline = deadline or Deadline(self.timeout)
                deadline.sit_out(error)

    def do(self, step: Step, action: Callable[[], object]) -> None:
        """A step of a fixed procedure. It must be one that may be done twice."""

        def perform(_step: Step) -> None:
            action()

        self.converge(lambda _objects: [step], perform)

    def ask(self, step: Step, action: Callable[[], _T]) -> _T:
        """The same, for one that has an answer. Not in check mode."""
        answers: list[_T] = []
        self.do(step, lambda: answers.append(action()))
        return answers[-1]

    def persist(self, action: Callable[..., _T], *arguments: object) -> _T:
        """Tries a question, or a part of a step, again after a transient error."""
        deadline = Deadline(self.timeout)
        while True:
            try:
                return action(*arguments)
            except Stale:
                raise
            except Transient as error:
                deadline.sit_out(error)

    def wait(self, obstacle: Callable[[], str], what: str, advice: Callable[[], str] = str, seconds: float = 0) -> None:
        wait_until_clear(self.say, Deadline(seconds or self.timeout), obstacle, what, advice)

    def vet(self, steps: Sequence[Step], objects: Objects) -> None:
        """Whatever reading and dry runs can show will fail, fails here."""
        self.admit(steps, Look(objects))
        if self.lock is None and changes(steps):
            self.require_rights(rights.for_steps(steps))
        check_quotas(objects, steps)
        self.previews |= rehearse(self.kube, steps, must_be_allowed=not self.task.check_mode)

    def require_rights(self, needed: list[Write]) -> None:
        if not self.task.check_mode and (missing := self.persist(lacking, self.kube, needed)):
            raise Failure(missing)

    def write(self, step: Step) -> None:
        match step:
            case Apply(live=None):
                writes.create(self.kube, step.wanted)
            case Apply(live=dict() as live):
                writes.update(self.kube, step.wanted, live)
            case Patch():
                writes.patch(self.kube, step.kind, step.name, step.patch)
            case Delete():
                writes.delete(self.kube, step.live["kind"], name_of(step.live), {"uid": step.live["metadata"]["uid"]})
            case Scale():
                if (found := self.kube.get("StatefulSet", step.statefulset)) is None:
                    raise Failure(
                        f"Cluster {self.owner} has no StatefulSet {step.statefulset}. Run the deploy playbook."
                    )
                scaled = {"metadata": {"uid": found["metadata"]["uid"]}, "spec": {"replicas": step.replicas}}
                writes.patch(self.kube, "StatefulSet", step.statefulset, scaled)
            case Restart():
                if step.wipe:
                    writes.delete(self.kube, "PersistentVolumeClaim", step.claim, {"uid": step.wipe})
                try:
                    writes.delete(self.kube, "Pod", step.pod, {"uid": step.uid})
                except Stale:
                    if step.wipe:  # That much was written, whether or not the rest follows.
                        self.report(Step(f"delete claim {step.claim}, which goes when {step.pod} next stops"))
                    raise
            case _:
                raise TypeError(f"not a step on objects: {step.text}")

    def nudge(self, pod: str) -> bool:
        return bool(self.aside(f"nudge {pod}", lambda: writes.nudge(self.kube, pod)))

    def namespace_steps(self) -> list[Step]:
        """An account that may not ask was given its namespace by someone who may."""
        name = self.kube.namespace
        if not (objects := self.look()).may_read("Namespace", name):
            return []
        live = objects.get("Namespace", name)
        if live and live["status"]["phase"] == "Terminating":
            raise Failure(f"Namespace {name} is being deleted. Run again once it is gone.")
        return [] if live else [Apply(f"create Namespace {name}", meta.resource("Namespace", name, {}), None)]

    @contextmanager
    def holding_lock(self) -> Iterator[None]:
        """Renews a lock that was handed in. After Ctrl-C, no later task is left to release it."""
        if self.lock and not self.task.check_mode:
            self.lock.keep()
        try:
            yield
        except KeyboardInterrupt:
            if self.lock:
                self.lock.release()
            raise
        except Exception as error:
            # What it ran into may be another run's work, such as the volumes that a destroy took.
            if isinstance(error, Failure) and self.lock and self.lock.is_gone:
                raise LockLost(self.lock.name) from error
            told = str(error) if isinstance(error, Failure) else f"Unexpected {type(error).__name__}"
            self._leave_trail("" if isinstance(error, WindowClosed) else told)
            raise
        else:
            self._leave_trail("")
        finally:
            if self.lock:
                self.lock.stop()

    def _leave_trail(self, error: str) -> None:
        if self.trail:
            (self.trail.end if self.own_lock else self.trail.pause)(error)


@contextmanager
def general_run(task: Task) -> Iterator[Run]:
    """For the modules that serve any workload."""
    options = task.options
    bounds = Bounds(options["owner"] and values.label_value(options["owner"], "owner"))
    run = Run(task, values.dns_label(options["namespace"], "namespace"), bounds, options.get("timeout", 60))
    with run.holding_lock():
        yield run


def with_namespace(run: Run, steps: list[Step]) -> list[Step]:
    """In check mode, an earlier task may be about to create it."""
    creates = any(isinstance(step, Apply) and step.live is None for step in steps)
    if creates and not run.task.check_mode and run.namespace_steps():
        raise Failure(f"There is no namespace {run.kube.namespace}. Create it first.")
    return steps
