"""The cluster modules that plan once and carry it out: lock, version, expose, monitoring and prune."""

from __future__ import annotations

from ..._base.errors import InputError
from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun, cluster_run
from ..._features.backups.run.running import await_backups
from ..._features.exposure.plan import plan_exposure
from ..._features.members.plan.compatibility import RaiseCompatibility, check_order, plan_compatibility
from ..._features.monitoring.plan.prometheus import plan_monitoring, require_exporters
from ..._model.kubernetes.objects import Objects
from ..._model.record import read_record
from ..._model.spec import Part
from ..._model.steps import Step
from ..._mongodb import replset
from ..plan.prune import plan_prune


def cluster_lock(task: Task) -> None:
    run, releasing = ClusterRun(task), task.options["state"] == "released"
    if releasing and run.lock is None:
        raise InputError("lock", "pass the lock that is to be released.")
    if task.check_mode:
        task.result["lock"] = None
    elif run.lock and releasing:
        run.lock.release()
    else:
        lock = run.take_lock()
        task.result["lock"] = {"name": lock.name, "holder": lock.holder}


def feature_compatibility(task: Task) -> None:
    with cluster_run(task) as run:
        cluster, servers = run.cluster, run.servers

        def plan(objects: Objects) -> list[Step]:
            home = servers.reports(objects, [cluster.home], thorough=True)[cluster.home.name]
            steps = plan_compatibility(cluster, home, bool(read_record(objects, cluster).set_id(cluster.home)))
            check_order(objects, cluster, rolled=(), raising=bool(steps))
            return steps

        def perform(step: Step) -> None:
            if isinstance(step, RaiseCompatibility):
                await_backups(run)
                server = servers.router(run.look()) if cluster.sharded else servers.primary(run.look(), cluster.home)
                replset.raise_compatibility(server, step.version, run.timeout)

        run.converge(plan, perform)


def expose(task: Task) -> None:
    with cluster_run(task) as run:
        components = run.cluster.components_of(*map(Part, task.options["parts"]))
        run.converge(lambda objects: plan_exposure(objects, run.cluster, components))


def monitoring(task: Task) -> None:
    with cluster_run(task) as run:
        require_exporters(run.look(), run.cluster)
        run.converge(lambda objects: plan_monitoring(objects, run.cluster))


def cluster_prune(task: Task) -> None:
    with cluster_run(task) as run:
        run.converge(lambda objects: plan_prune(objects, run.cluster))
