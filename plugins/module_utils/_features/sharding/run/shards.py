"""The shards and balancer modules."""

from __future__ import annotations

from ...._base.errors import Transient
from ...._base.task import Task
from ...._engine.cluster_run import ClusterRun, cluster_run
from ...._engine.run import LookAgain
from ...._model.kubernetes.objects import Objects
from ...._model.record import read_record
from ...._model.reports import Sharding
from ...._model.steps import Step
from ...._mongodb import inspect, sharding
from ...._mongodb.server import LoginRefused
from ...backups.run.running import await_backups
from ..plan import AddShard, RemoveShard, SetBalancer, plan_pause, plan_resume, plan_shards
from .drain import drain


def shards(task: Task) -> None:
    with cluster_run(task) as run:
        if run.cluster.sharded:
            run.converge(
                lambda objects: plan_shards(run.cluster, read_record(objects, run.cluster), _sharding(run, objects)),
                lambda step: _perform(run, step),
            )


def balancer(task: Task) -> None:
    with cluster_run(task) as run:
        set_balancer(run, paused=task.options["state"] == "paused")


def set_balancer(run: ClusterRun, paused: bool, insist: bool = False) -> None:
    task = run.task

    def plan(objects: Objects) -> list[Step]:
        record = read_record(objects, run.cluster)
        if not paused:
            return plan_resume(record)
        # PBM stops the balancer too, and would start it again in the middle of the rollout.
        if not task.check_mode and await_backups(run):
            raise LookAgain
        try:
            run.servers.router(objects)
            return plan_pause(record, _sharding(run, objects))
        except (Transient, LoginRefused) as error:
            if insist:
                raise
            # The rollout may be what mends the routers.
            task.warnings.append(f"The balancer is left running, because {error}")
            return []

    if run.cluster.sharded:
        run.converge(plan, lambda step: _perform(run, step))


def _sharding(run: ClusterRun, objects: Objects) -> Sharding:
    return inspect.sharding(run.servers.primary(objects, run.cluster.home))


def _perform(run: ClusterRun, step: Step) -> None:
    if await_backups(run):
        raise LookAgain
    match step:
        case AddShard():
            sharding.add_shard(run.servers.router(run.look()), step.component)
        case SetBalancer():
            # A stop that timed out leaves the mode off and a migration running, which no new plan would wait for.
            run.persist(lambda: sharding.set_balancer(run.servers.router(run.look()), step.on))
        case RemoveShard():
            drain(run, step.component.name)
        case _:
            run.write(step)
