"""The one way to a write. It checks the limits, the owner, the lock, and the age of what a step rests on."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .._base import gate
from .._base.clock import uptime
from .._base.data import Json
from .._base.errors import Failure, Stale
from .._base.task import Task
from .._base.threads import side_by_side
from .._kubernetes.lock import LEASE_SECONDS, Lock
from .._model.kubernetes.objects import Objects, require_not_anothers, require_owned
from .._model.plan import check_approval, check_disruption
from .._model.steps import Aside, Restart, Step, Wait
from .._model.windows import Window
from .diff import render

Perform = Callable[[Step], None]
# A controller makes or finds these by name, so our labels may be missing.
_CONTROLLED = ("Pod", "PersistentVolumeClaim", "Job")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Look:
    """What steps were planned from. Atlas has no objects."""

    objects: Objects | None = None
    began: float = field(default_factory=uptime)


@dataclass(frozen=True)
class Bounds:
    owner: str | None = None
    is_cluster: bool = False  # Its pods and claims then have its labels. Another workload's have its user's.
    disruption: str = "election"
    windows: tuple[Window, ...] = ()
    approved: frozenset[str] | None = None  # The writes of the approved plan, if there is one.


class Executor:
    def __init__(self, task: Task, bounds: Bounds, fresh_seconds: float = LEASE_SECONDS) -> None:
        self.task, self.bounds = task, bounds
        self.lock: Lock | None = None
        self.previews: dict[str, Json] = {}
        self._fresh_seconds, self._last_stale = fresh_seconds, (-math.inf, 0.0)
        self._last_said = ""
        task.result["steps"] = []

    def say(self, line: str) -> None:
        if line != self._last_said:
            self.task.say(line)
        self._last_said = line

    def admit(self, steps: Sequence[Step], look: Look) -> None:
        """For a whole plan before its first write, and again for each step."""
        check_disruption(steps, self.bounds.disruption)
        if self.bounds.approved is not None:
            check_approval(steps, self.bounds.approved)
        owner, objects = self.bounds.owner, look.objects
        for verb, kind, name in (write for step in steps if not step.adopts for write in step.writes):
            if kind in _CONTROLLED:
                require, due = require_not_anothers, self.bounds.is_cluster and verb == "delete"
            else:
                require, due = require_owned, verb in ("patch", "delete")
            # Read last, since one that is still to be made costs a call of its own.
            if due and owner and objects and name and (live := objects.get(kind, name)):
                require(live, owner)

    def make_way(self, steps: Sequence[Step]) -> None:
        """Raises LookAgain if it had to wait for something."""

    def announce(self, steps: Sequence[Step]) -> None:
        """They have passed every check, and are about to be taken."""

    def execute(self, step: Step, perform: Perform, look: Look) -> None:
        self._begin([step], look)
        self._perform(step, perform, look)
        self.report(step)

    def execute_together(self, steps: Sequence[Step], perform: Perform, look: Look) -> list[Failure | None]:
        """What became of each. One that fails does not stop the others halfway."""

        def attempt(step: Step) -> Failure | None:
            try:
                self._perform(step, perform, look)
            except Failure as failure:
                return failure
            return None

        self._begin(steps, look)
        failures = side_by_side(attempt, steps)
        for step, failure in zip(steps, failures, strict=True):
            if failure is None:
                self.report(step)
        return failures

    def aside(self, text: str, write: Callable[[], _T]) -> _T | None:
        """Its answer, except in check mode."""
        answers: list[_T] = []
        self._perform(Aside(text), lambda _step: answers.append(write()), Look())
        return next(iter(answers), None)

    def report(self, step: Step) -> None:
        if isinstance(step, Wait):
            return
        self.task.result["changed"] = True
        self.task.result["steps"].append(step.text)
        if self.task.diff_mode and (diff := render(step, self.previews)):
            self.task.result.setdefault("diff", []).append(diff)

    def _begin(self, steps: Sequence[Step], look: Look) -> None:
        self.admit(steps, look)
        if not self.task.check_mode:
            self.make_way(steps)
            if self.lock:  # The gate asks too, but only once the step has been announced.
                self.lock.require()
            self.announce(steps)
        for step in steps:
            self.say(f"would {step.text}" if self.task.check_mode else step.text)

    def _perform(self, step: Step, perform: Callable[[Step], object], look: Look) -> None:
        """The one place where check mode and a real run part ways."""
        perishable = step.rests_on_members or step.restarts or step.elections or step.irreversible

        def check() -> None:
            nonlocal perishable
            if self.lock:
                self.lock.require()
            if perishable:
                self._require_fresh(step, look)
            # A step that has begun is seen through, unless a pod is still to go, which may by now be the primary.
            perishable = isinstance(step, Restart)

        if not self.task.check_mode:
            with gate.opened(None if isinstance(step, Wait) else check):
                perform(step)

    def _require_fresh(self, step: Step, look: Look) -> None:
        now, (refused_at, refused_age) = uptime(), self._last_stale
        # A large cluster may always take this long to observe, so the look that follows a refusal is allowed more.
        has_stalled = self.lock is not None and self.lock.unbroken_since > look.began
        follows = 0 <= look.began - refused_at < self._fresh_seconds and not has_stalled
        if (age := now - look.began) > (
            min(2 * refused_age, 4 * self._fresh_seconds) if follows else self._fresh_seconds
        ):
            self._last_stale = (now, age)
            raise Stale(f"the decision to {step.text} rests on what was seen {age:.0f} s ago")
