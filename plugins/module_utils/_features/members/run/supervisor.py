"""Observe, take each component's next step, and observe again."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial

from ...._base.clock import uptime
from ...._base.errors import Failure, LookAgain, Stale, Transient, WindowClosed
from ...._engine.cluster_run import ClusterRun
from ...._engine.executor import Look
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects
from ...._model.plan import disturbs
from ...._model.reports import Reports
from ...._model.steps import Restart, Step, Wait
from ..plan.requests import retries
from ..plan.steps import suspends
from ..plan.survey import Request, before_deferring, goal_of, next_step, survey
from ..plan.undo import earlier_revisions, good_revisions, plan_undo
from ..plan.view import Goal, View
from .actions import perform, revert
from .progress import PodFailure, Progress
from .shortcuts import Shortcuts
from .spanning import Spanning

_NO_PRIMARY_SECONDS = 30


@dataclass(frozen=True)
class _Turn:
    component: Component
    reports: Reports
    view: View
    goal: Goal
    step: Step | None


class Supervisor:
    """Brings independent components to their goals, side by side."""

    def __init__(self, run: ClusterRun, components: list[Component], request: Request) -> None:
        self._run, self._components, self._request = run, components, request
        # By StatefulSet: the revision that its pods began the run with, and the latest that one has served on.
        self._earlier: dict[str, str] = {}
        self._good: dict[str, str] = {}
        self._had_primary = dict.fromkeys((component.name for component in components), time.monotonic())
        self._shortcuts, self._spanning = Shortcuts(run), Spanning(run)
        self._replaced: dict[str, str] = {}  # The UID that each restarted pod had.
        self._canary_passed = self._deferred = False

    def supervise(self) -> None:
        try:
            self._converge()
        except PodFailure as failure:
            # A pod that was added does not speak against a rollout that has ended well.
            revisions = self._good | (self._earlier if failure.pod in self._replaced else {})
            raise Failure(f"{failure}{self._undo(revisions)}") from failure
        if self._deferred:
            raise WindowClosed

    def _undo(self, revisions: dict[str, str]) -> str:
        run = self._run
        if not (reverts := plan_undo(run.look(), revisions)):
            return ""
        names = ", ".join(step.statefulset for step in reverts)
        self._request, self._replaced = Request(reshape=False, restarted=self._request.restarted), {}
        # No plan lists the way back, and it cannot wait.
        bounds, run.bounds = run.bounds, replace(run.bounds, approved=None, windows=())
        try:
            for step in reverts:
                run.do(step, partial(revert, run, step))
            self._converge()
        except Failure as second:
            return f"\nPutting back the template of {names} did not bring the members back: {second}"
        finally:
            run.bounds = bounds
        return f"\nThe template of {names} was put back, and the members are serving as before."

    def _converge(self) -> None:
        run = self._run
        progress = {component.name: Progress(run, component) for component in self._components}
        busy, acted = self._components, time.monotonic()
        while busy:
            look = Look(objects := run.look())
            reports = run.servers.reports(objects, busy)
            turns = [self._turn(objects, component, reports[component.name]) for component in busy]
            busy = [turn.component for turn in turns if turn.step]
            for one in progress.values():
                one.require_sound(objects, self._replaced)
            for turn in turns:
                if isinstance(turn.step, Wait):
                    progress[turn.component.name].wait(turn.step, turn.goal, turn.view, objects, turn.reports)
                    self._shortcuts.take(
                        objects, turn.component, turn.reports, list(map(turn.view.member, turn.step.pods))
                    )
                elif turn.step is None:
                    self._spanning.finish(turn.component, turn.reports)
            if (steps := self._prepared(turns, progress)) and self._act(steps, reports, look, progress):
                acted = time.monotonic()
            elif busy:
                # Brisk after a step, when news is likeliest, but never busy more than half the time.
                time.sleep(min(max(0.2 + (time.monotonic() - acted) / 30, uptime() - look.began), 2))

    def _turn(self, objects: Objects, component: Component, reports: Reports) -> _Turn:
        cluster, request, now = self._run.cluster, self._request, time.monotonic()
        view = survey(objects, cluster, component, reports, request, [])
        if view.primary or view.configs is None:
            self._had_primary[component.name] = now
        view = replace(view, without_primary=now - self._had_primary[component.name] > _NO_PRIMARY_SECONDS)
        if view.settled:
            self._good |= good_revisions(objects, cluster, component, view, self._good)
            self._earlier = earlier_revisions(objects, cluster, component, view) | self._earlier
        self._canary_passed |= any(
            member.up and member.uid != self._replaced.get(member.name)
            for member in map(view.member, request.restarted)
        )
        goal = goal_of(cluster, component, view, request)
        step = next_step(component, goal, view)
        # Such a step comes only once the member before it is back, so this is a safe place to stop.
        if step and disturbs(step) and self._run.is_outside_window():
            step, self._deferred = before_deferring(component, view), True
        return _Turn(component, reports, view, goal, step)

    def _admitted(self, turns: list[_Turn]) -> list[Step]:
        """Until one restarted pod is back, no second serving pod goes down, in any shard."""
        admitted = []
        trial = any(self._has_begun(turn) for turn in turns if turn.step)
        for turn in turns:
            step = turn.step
            if step is None or isinstance(step, Wait):
                continue
            goes_down = isinstance(step, Restart) and turn.view.member(step.pod).serving
            if (goes_down or suspends(step, turn.view)) and not self._canary_passed:
                if trial and not self._has_begun(turn):
                    continue
                trial = True
            admitted.append(step)
        return admitted

    def _has_begun(self, turn: _Turn) -> bool:
        return bool(self._request.restarted & set(turn.goal.pods) or turn.view.suspended)

    def _prepared(self, turns: list[_Turn], progress: dict[str, Progress]) -> list[Step]:
        steps = []
        for step in self._admitted(turns):
            turn = next(turn for turn in turns if turn.step is step)
            try:
                self._spanning.prepare(turn.component, turn.reports, turn.view, step)
            except Transient as obstacle:
                progress[step.component].retry(step, obstacle)
            else:
                steps.append(step)
        return steps

    def _act(self, steps: list[Step], reports: dict[str, Reports], look: Look, progress: dict[str, Progress]) -> bool:
        run = self._run
        try:
            errors = run.execute_together(steps, lambda step: perform(run, reports[step.component], step), look)
        except LookAgain:
            for one in progress.values():
                one.start_over()
            return True
        for step, error in zip(steps, errors, strict=True):
            # Even after an error, since only the reply may have been lost.
            if isinstance(step, Restart) and not isinstance(error, Stale):
                self._request = replace(self._request, restarted=self._request.restarted | {step.pod})
                self._replaced[step.pod] = step.uid
            if error is None:
                progress[step.component].succeeded(step)
            elif isinstance(error, Transient):
                progress[step.component].retry(step, error)
        for error in errors:
            if error and not isinstance(error, Transient):
                raise error
        return None in errors


def roll_out(run: ClusterRun, components: list[Component]) -> None:
    """Replaces the outdated pods, and leaves the members as they are."""
    Supervisor(run, components, replace(retries(run.look(), run.cluster), reshape=False)).supervise()
