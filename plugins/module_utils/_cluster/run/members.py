"""The members module: a rollout, with the pod's template and the balancer's pause that go with it."""

from __future__ import annotations

from functools import partial

from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun
from ..._features.members.plan.compatibility import check_image
from ..._features.members.plan.requests import request_for
from ..._features.members.plan.survey import Request, plan_members, survey
from ..._features.members.run.supervisor import Supervisor
from ..._features.sharding.plan import PAUSE, ROLLOUT_PAUSE, plan_resume
from ..._features.sharding.run.rollout import balancer_at_rest
from ..._features.sharding.run.shards import pause_steps
from ..._features.volumes.run import finish_recreating
from ..._model.component import Part
from ..._model.kubernetes.objects import Objects
from ..._model.plan import summary
from ..._model.steps import Restart, Step
from ..._model.unfinished import Activity
from ..plan.generations import plan_newest, unchanged_statefulsets
from .cluster import cluster_run
from .teardown import stop


def members(task: Task) -> None:
    converging = task.options["action"] == "converge"
    with cluster_run(task, Activity.DEPLOY if converging else Activity.RESTART) as run:
        if run.cluster.paused and converging:
            return stop(run)
        if run.cluster.site and run.cluster.site.absent:
            task.warnings.append(f"The site {run.cluster.site.host} is absent, so nothing is done there.")
            return None
        if run.cluster.paused:
            run.require_running()
        finish_recreating(run)
        rollout = _Rollout(run)
        run.forecast(rollout.forecast)
        if not task.check_mode:
            rollout.carry_out()


class _Rollout:
    def __init__(self, run: ClusterRun) -> None:
        self._run, self._parts = run, [part for part in Part if part in run.task.options["parts"]]
        self._request, self._pauses = Request(), False
        self._renewed: list[str] = []

    def forecast(self, objects: Objects) -> list[Step]:
        run, cluster, options = self._run, self._run.cluster, self._run.task.options
        components = cluster.components_of(*self._parts)
        reports = run.servers.reports(objects, components, thorough=True)
        request = self._request = request_for(objects, cluster, components, reports, options)
        if request.reshape and cluster.home in components:
            check_image(cluster, reports[cluster.home.name], reports[cluster.home.name])
        # A restart of every pod is the moment at which a newer template costs nothing.
        whole = options["action"] == "restart" and not request.named
        self._renewed = unchanged_statefulsets(objects, cluster, components) if whole else []
        steps = plan_newest(objects, cluster, self._renewed)
        for one in filter(request.concerns, components):
            steps += plan_members(cluster, one, survey(objects, cluster, one, reports[one.name], request, []), request)
        record = run.record(objects)
        self._pauses = any(isinstance(step, Restart) for step in steps) and PAUSE not in record.unfinished
        if self._pauses and (pause := pause_steps(run, objects, ROLLOUT_PAUSE)):
            steps = [*pause, *steps, *plan_resume(record, pause)]
        run.task.result["summary"] = summary(steps)
        return steps

    def carry_out(self) -> None:
        run = self._run
        with balancer_at_rest(run, self._pauses):
            for components in filter(None, map(run.cluster.components_of, self._parts)):
                names = [name for one in components for name in one.statefulsets if name in self._renewed]
                newest = partial(plan_newest, cluster=run.cluster, statefulsets=names)
                run.converge(newest)
                Supervisor(run, list(filter(self._request.concerns, components)), self._request).supervise()
                run.converge(newest)  # Now no pod uses the earlier files.
