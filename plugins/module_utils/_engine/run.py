"""One module's work: look, plan, carry out, report."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from typing import TypeVar

from .._base import values
from .._base.data import Json, name_of
from .._base.errors import Failure, Transient
from .._base.task import Task
from .._kubernetes import access, writes
from .._kubernetes.client import ApiError, Kube
from .._kubernetes.lock import Lock
from .._kubernetes.permissions import lacking
from .._kubernetes.snapshot import Snapshot
from .._model import rights
from .._model.kubernetes.objects import Objects
from .._model.rights import Right
from .._model.steps import Apply, Delete, Patch, Step, Wait, changes
from .diff import render
from .rehearsal import rehearse

Perform = Callable[[Step], None]
_T = TypeVar("_T")


class LookAgain(Exception):
    """Not an error: so much has happened that the rest should be planned afresh."""


class Run:
    def __init__(self, task: Task, namespace: str, owner: str | None, timeout: int = 60) -> None:
        self.task, self.owner, self.timeout = task, owner, timeout
        self._namespace = namespace
        held = task.options.get("lock")
        self.lock = Lock(self.kube, held["name"], held["holder"]) if held else None
        self._previews: dict[str, Json] = {}
        self._last_said = ""
        task.result["steps"] = []

    @cached_property
    def kube(self) -> Kube:
        """Made on first use, because a run on Atlas may need no Kubernetes."""
        return Kube(access.resolve(self.task.options), self._namespace)

    def look(self) -> Objects:
        return Snapshot(self.kube, self.owner)

    def say(self, line: str) -> None:
        if line != self._last_said:
            self.task.say(line)
        self._last_said = line

    def converge(self, plan: Callable[[Objects], list[Step]], perform: Perform | None = None) -> None:
        """Plans again after a race or a transient error, since the rest of the plan may be void."""
        deadline, done = None, set()
        while True:
            try:
                steps = plan(self.look())
                if self.lock is None and changes(steps):
                    self.require_rights(rights.for_steps(steps))
                self.rehearse(steps)
                for step in steps:
                    self.carry_out(step, perform or self.write)
                    if step.text not in done:  # One that every plan repeats is no progress.
                        deadline = None
                    done.add(step.text)
                return
            except LookAgain:
                deadline = None
            except Transient as error:
                deadline = deadline or time.monotonic() + self.timeout
                self._pause(deadline, error)

    def persist(self, action: Callable[..., _T], *arguments: object) -> _T:
        """Outside a plan, tries again after a transient error. Only for what may be done twice."""
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                return action(*arguments)
            except Transient as error:
                self._pause(deadline, error)
            if self.lock and not self.task.check_mode:
                self.lock.require()

    def _pause(self, deadline: float, error: Transient) -> None:
        if time.monotonic() > deadline:
            raise Failure(f"Gave up after {self.timeout} s of trying. The last obstacle: {error}") from error
        time.sleep(0.25)

    def require_rights(self, needed: list[Right]) -> None:
        if not self.task.check_mode and (missing := self.persist(lacking, self.kube, needed)):
            raise Failure(missing)

    def rehearse(self, steps: Iterable[Step]) -> None:
        self._previews |= rehearse(self.kube, steps, must_be_allowed=not self.task.check_mode)

    def carry_out(self, step: Step, perform: Perform) -> None:
        """The one place where check mode and a real run part ways."""
        if self.task.check_mode:
            self.say(f"would {step.text}")
        else:
            if not isinstance(step, Wait):
                self.require_lock()
            self.say(step.text)
            perform(step)
        self.report(step)

    def do(self, text: str, action: Callable[..., object] | None = None, *arguments: object) -> None:
        """A step of a fixed procedure, which no planner chose."""

        def perform(_step: Step) -> None:
            if action:
                action(*arguments)

        self.carry_out(Step(text), perform)

    def report(self, step: Step) -> None:
        if isinstance(step, Wait):
            return
        self.task.result["changed"] = True
        self.task.result["steps"].append(step.text)
        if self.task.diff_mode and (diff := render(step, self._previews)):
            self.task.result.setdefault("diff", []).append(diff)

    def require_lock(self) -> None:
        if self.lock:
            self.lock.require()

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
            case _:
                raise TypeError(f"not a step on objects: {step.text}")

    def write_through(self, step: Step) -> None:
        """For a patch that holds whatever else has changed meanwhile."""
        self.persist(self.write, step)

    def namespace_exists(self) -> bool:
        """An account that may not ask was given its namespace by someone who may."""
        try:
            live = self.kube.get("Namespace", self.kube.namespace)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                return True
            raise
        if live and live["status"]["phase"] == "Terminating":
            raise Failure(f"Namespace {self.kube.namespace} is being deleted. Run again once it is gone.")
        return live is not None

    @contextmanager
    def holding_lock(self) -> Iterator[None]:
        if self.lock and not self.task.check_mode:
            self.lock.keep()
        try:
            yield
        finally:
            if self.lock:
                self.lock.stop()


@contextmanager
def general_run(task: Task) -> Iterator[Run]:
    """For the modules that serve any workload."""
    options = task.options
    owner = options["owner"] and values.label_value(options["owner"], "owner")
    run = Run(task, values.dns_label(options["namespace"], "namespace"), owner, options.get("timeout", 60))
    with run.holding_lock():
        yield run


def with_namespace(run: Run, steps: list[Step]) -> list[Step]:
    """In check mode, an earlier task may be about to create it."""
    creates = any(isinstance(step, Apply) and step.live is None for step in steps)
    if creates and not run.task.check_mode and not run.namespace_exists():
        raise Failure(f"There is no namespace {run.kube.namespace}. Create it first.")
    return steps
