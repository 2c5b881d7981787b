"""The members module: observe, take each component's next step, and observe again."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial

from ...._base.data import Json
from ...._base.errors import Failure, Transient
from ...._base.task import Task
from ...._cluster.plan.generations import plan_newest, unchanged_statefulsets
from ...._cluster.run.teardown import stop
from ...._engine.cluster_run import ClusterRun, cluster_run
from ...._engine.run import LookAgain
from ...._model import rights
from ...._model.kubernetes.objects import Objects
from ...._model.reports import Reports
from ...._model.spec import Component, Part
from ...._model.steps import Step, Wait, changes, check_disruption, summary
from ...._mongodb.servers import side_by_side
from ...backups.run.running import await_backups
from ...volumes.plan.growth import plan_unfinished
from ...volumes.run import Expansion
from ..plan.compatibility import check_image
from ..plan.requests import request_for
from ..plan.steps import Restart, takes_away
from ..plan.survey import Request, goal_of, next_step, plan_members, survey
from ..plan.undo import good_revisions, plan_undo
from ..plan.view import Goal, View
from .actions import perform
from .progress import Patience, PodFailure
from .shortcuts import Shortcuts

_NO_PRIMARY_SECONDS = 30


def members(task: Task) -> None:
    options: Json = task.options
    with cluster_run(task) as run:
        cluster, request = run.cluster, Request()
        renewed: list[str] = []
        if cluster.paused and options["action"] == "converge":
            return stop(run)
        if cluster.paused:
            run.require_running()
        stages = [
            components for part in Part if part in options["parts"] and (components := cluster.components_of(part))
        ]
        components = [component for stage in stages for component in stage]
        run.converge(lambda objects: [*plan_unfinished(objects, cluster.name, ())], Expansion(run).perform)

        def plan(objects: Objects) -> list[Step]:
            """Everything that can be refused is refused here, before the first step."""
            nonlocal request, renewed
            reports = run.servers.reports(objects, components, thorough=True)
            request = request_for(objects, cluster, components, reports, options)
            if request.reshape and cluster.home in components:
                check_image(cluster, reports[cluster.home.name], reports[cluster.home.name])
            # A restart of every pod is the moment at which a newer template costs nothing.
            whole = options["action"] == "restart" and not request.named
            renewed = unchanged_statefulsets(objects, cluster, components) if whole else []
            templates = plan_newest(objects, cluster, renewed)
            steps = templates + [
                step
                for component in components
                if request.concerns(component)
                for step in plan_members(
                    cluster,
                    component,
                    survey(objects, cluster, component, reports[component.name], request, []),
                    request,
                )
            ]
            check_disruption(steps, cluster.limits.allow_disruption)
            task.result["summary"] = summary(steps)
            if task.check_mode:
                return changes(steps)
            if changes(steps) and run.lock is None:
                run.require_rights(rights.for_steps(steps))
            if changes(steps):
                run.require_lock()
            return []

        run.converge(plan)
        for stage in [] if task.check_mode else stages:
            names = [name for component in stage for name in component.statefulsets if name in renewed]
            newest = partial(plan_newest, cluster=cluster, statefulsets=names)
            run.converge(newest)
            Supervisor(run, list(filter(request.concerns, stage)), request).supervise()
            run.converge(newest)  # Now no pod uses the earlier files.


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
        self._good: dict[str, str] = {}
        self._led = dict.fromkeys((component.name for component in components), time.monotonic())
        self._shortcuts = Shortcuts(run)
        self._old_uids: set[str] = set()
        self._canary_passed = False

    def supervise(self) -> None:
        try:
            self._converge()
        except PodFailure as failure:
            raise Failure(f"{failure}{self._undo()}") from failure

    def _undo(self) -> str:
        run = self._run
        reverts = plan_undo(run.look(), self._good)
        if not reverts:
            return ""
        names = ", ".join(step.statefulset for step in reverts)
        self._request = Request(reshape=False, restarted=self._request.restarted)
        try:
            for step in reverts:
                run.carry_out(step, lambda revert: run.persist(perform, run, self._components[0], {}, revert))
            self._converge()
        except Failure as second:
            return f"\nPutting back the template of {names} did not bring the members back: {second}"
        return f"\nThe template of {names} was put back, and the members are serving as before."

    def _converge(self) -> None:
        patience = {component.name: Patience(self._run) for component in self._components}
        busy, acted = self._components, time.monotonic()
        while busy:
            looked, objects = time.monotonic(), self._run.look()
            reports = self._run.servers.reports(objects, busy)
            turns = [self._turn(objects, component, reports[component.name]) for component in busy]
            busy = [turn.component for turn in turns if turn.step]
            for turn in turns:
                if isinstance(turn.step, Wait):
                    patience[turn.component.name].wait(turn.step, turn.goal, turn.view, objects, turn.reports)
                    self._shortcuts.take(
                        objects, turn.component, turn.reports, list(map(turn.view.member, turn.step.pods))
                    )
            if self._act(self._admitted(turns), patience):
                acted = time.monotonic()
            elif busy:
                # Brisk after a step, when news is likeliest, but never busy more than half the time.
                now = time.monotonic()
                time.sleep(min(max(0.2 + (now - acted) / 30, now - looked), 2))

    def _turn(self, objects: Objects, component: Component, reports: Reports) -> _Turn:
        cluster, request, now = self._run.cluster, self._request, time.monotonic()
        view = survey(objects, cluster, component, reports, request, [])
        if view.primary or view.configs is None:
            self._led[component.name] = now
        view = replace(view, without_primary=now - self._led[component.name] > _NO_PRIMARY_SECONDS)
        if view.settled:
            self._good |= good_revisions(objects, cluster, component, view, self._good)
        self._canary_passed |= any(
            member.up and member.uid not in self._old_uids for member in map(view.member, request.restarted)
        )
        goal = goal_of(cluster, component, view, request)
        return _Turn(component, reports, view, goal, next_step(component, goal, view))

    def _admitted(self, turns: list[_Turn]) -> list[tuple[_Turn, Step]]:
        """Until one restarted pod is back, no second serving pod goes down, in any shard."""
        admitted = []
        trial = any(pod in turn.goal.pods for turn in turns if turn.step for pod in self._request.restarted)
        for turn in turns:
            step = turn.step
            if step is None or isinstance(step, Wait):
                continue
            if isinstance(step, Restart) and turn.view.member(step.pod).serving and not self._canary_passed:
                if trial and not self._request.restarted & set(turn.goal.pods):
                    continue
                trial = True
            admitted.append((turn, step))
        return admitted

    def _act(self, actions: list[tuple[_Turn, Step]], patience: dict[str, Patience]) -> bool:
        run = self._run
        if not actions:
            return False
        check_disruption([step for _turn, step in actions], run.cluster.limits.allow_disruption)
        try:
            run.require_lock()
        except LookAgain:
            return True
        if any(takes_away(step, turn.view) for turn, step in actions) and await_backups(run):
            for waiting in patience.values():
                waiting.start_over()
            return True
        for _turn, step in actions:
            run.say(step.text)

        def attempt(action: tuple[_Turn, Step]) -> Failure | None:
            try:
                perform(run, action[0].component, action[0].reports, action[1])
            except Failure as error:
                return error
            return None

        errors = side_by_side(attempt, actions)
        for (turn, step), error in zip(actions, errors, strict=True):
            if isinstance(step, Restart):  # Even after an error, since only the reply may have been lost.
                self._request = replace(self._request, restarted=self._request.restarted | {step.pod})
                self._old_uids.add(step.uid)
            if error is None:
                run.report(step)
                patience[turn.component.name].succeeded(step)
            elif isinstance(error, Transient):
                patience[turn.component.name].retry(step, error)
        for error in errors:
            if error and not isinstance(error, Transient):
                raise error
        return None in errors
