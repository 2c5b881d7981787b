"""The members module: a rollout, with the pod's template and the balancer's pause that go with it."""

from __future__ import annotations

from functools import partial

from ..._base import values
from ..._base.errors import WindowClosed
from ..._engine.cluster_run import ClusterRun
from ..._features.members.plan.requests import request_for, retries
from ..._features.members.plan.survey import Request, plan_members, survey
from ..._features.members.plan.whole import plan_rollout
from ..._features.members.run.supervisor import Supervisor
from ..._features.sharding.plan import PAUSE, ROLLOUT_PAUSE, plan_resume
from ..._features.sharding.run.rollout import balancer_at_rest
from ..._features.sharding.run.shards import pause_steps
from ..._features.storage.run import begin_moves, end_moves, observe_stocks
from ..._features.versions.plan.compatibility import check_image
from ..._features.volumes.run import finish_recreating
from ..._model.component import Component, Part
from ..._model.kubernetes.objects import Objects
from ..._model.plan import summary
from ..._model.reports import Observed, Reports
from ..._model.steps import Restart, Step
from ..plan.generations import plan_newest, unchanged_statefulsets
from .teardown import stop


def members(run: ClusterRun) -> None:
    task = run.task
    if run.cluster.paused and task.options["action"] == "converge":
        return stop(run)
    if run.cluster.site and run.cluster.site.absent:
        task.warnings.append(f"The site {run.cluster.site.host} is absent, so nothing is done there.")
        return None
    if run.cluster.paused:
        run.require_running()
    if task.options["action"] == "resync" and not task.check_mode:
        values.require_confirmation(task.options["confirm"], run.cluster.name, "a resync deletes volumes.")
    finish_recreating(run)
    rollout = _Rollout(run)
    run.forecast(rollout.forecast)
    if not task.check_mode:
        rollout.carry_out()


class _Rollout:
    def __init__(self, run: ClusterRun) -> None:
        self._run, self._parts = run, [part for part in Part if part in run.task.options["parts"]]
        self._request, self._pauses, self._waits = Request(), False, False
        self._renewed: list[str] = []
        self._moving: list[str] = []
        self._postponed: list[str] = []
        self._components: list[Component] = []
        self._reports: dict[str, Reports] = {}

    def forecast(self, objects: Objects) -> list[Step]:
        run, cluster = self._run, self._run.cluster
        self._components = cluster.components_of(*self._parts)
        if run.is_outside_window():  # The plan has held their StatefulSets back.
            self._components = [one for one in self._components if _is_built(objects, one)]
        self._reports = run.servers.reports(objects, self._components, thorough=True)
        steps = self._converging(objects) if run.task.options["action"] == "converge" else self._asked(objects)
        record = run.record(objects)
        self._pauses = any(isinstance(step, Restart) for step in steps) and PAUSE not in record.unfinished
        if self._pauses and (pause := pause_steps(run, objects, ROLLOUT_PAUSE)):
            steps = [*pause, *steps, *plan_resume(record, pause)]
        run.task.result["summary"] = summary(steps)
        return steps

    def _converging(self, objects: Objects) -> list[Step]:
        run, cluster, reports = self._run, self._run.cluster, self._reports
        if cluster.home in self._components:
            check_image(cluster, reports[cluster.home.name], reports[cluster.home.name])
        observed = Observed(objects, run.now(), reports, {}, None, stocks=observe_stocks(run, objects, reports))
        request = retries(objects, cluster, observed.now)
        found = plan_rollout(objects, cluster, self._components, observed, request, [], run.is_outside_window())
        self._request, self._moving, self._postponed = found.request, found.beginning, found.postponed
        self._waits = bool(found.waiting)
        return found.steps

    def _asked(self, objects: Objects) -> list[Step]:
        cluster, options, reports = self._run.cluster, self._run.task.options, self._reports
        request = self._request = request_for(objects, cluster, self._components, reports, options)
        # A restart of every pod is the moment at which a newer template costs nothing.
        whole = options["action"] == "restart" and not request.named
        self._renewed = unchanged_statefulsets(objects, cluster, self._components) if whole else []
        steps = plan_newest(objects, cluster, self._renewed)
        for one in filter(request.concerns, self._components):
            steps += plan_members(cluster, one, survey(objects, cluster, one, reports[one.name], request, []), request)
        return steps

    def carry_out(self) -> None:
        run = self._run
        run.task.warnings += self._postponed  # The deploy's plan may still have seen a primary.
        with balancer_at_rest(run, self._pauses):
            for part in self._parts:
                if components := [one for one in self._components if one.part is part]:
                    self._roll(components)
        if self._waits:
            raise WindowClosed

    def _roll(self, components: list[Component]) -> None:
        run, request = self._run, self._request
        names = [name for one in components for name in one.statefulsets if name in self._renewed]
        newest = partial(plan_newest, cluster=run.cluster, statefulsets=names)
        run.converge(newest)
        if moving := [name for one in components for name in one.statefulsets if name in self._moving]:
            begin_moves(run, moving, self._reports)
        Supervisor(run, list(filter(request.concerns, components)), request).supervise()
        if request.reshape:
            end_moves(run, components)
        run.converge(newest)  # Now no pod uses the earlier files.


def _is_built(objects: Objects, component: Component) -> bool:
    return all(objects.get("StatefulSet", group.statefulset) for group in component.groups)
