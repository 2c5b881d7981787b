"""The shards and balancer modules."""

from __future__ import annotations

from functools import partial

from ...._base.errors import LookAgain, Transient
from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.reports import Sharding
from ...._model.steps import Step
from ...._model.unfinished import BalancerPause
from ...._mongodb import inspect, sharding
from ...._mongodb.server import LoginRefused
from ..plan import (
    PAUSE,
    AddShard,
    RemoveShard,
    SetBalancer,
    SetWindow,
    excusing,
    plan_pause,
    plan_resume,
    plan_shards,
    require_running,
)
from .drain import drain


def keep_shards(run: ClusterRun) -> None:
    def plan(objects: Objects) -> list[Step]:
        found, warnings = excusing(_sharding(run, objects), run.task.options["mended"])
        run.task.warnings += [warning for warning in warnings if warning not in run.task.warnings]
        steps = plan_shards(run.cluster, run.record(objects), found)
        require_running(objects, run.cluster, steps)
        return steps

    if run.cluster.sharded:
        run.converge(plan, partial(_perform, run))


def balancer(run: ClusterRun) -> None:
    (pause_balancer if run.task.options["state"] == "paused" else resume_balancer)(run)


def pause_steps(run: ClusterRun, objects: Objects, pause: BalancerPause, insist: bool = False) -> list[Step]:
    # The balancer of a joined cluster is not ours, and one with no shard yet has nothing to move.
    if not run.cluster.sharded or run.cluster.join or run.cluster.existing.converting:
        return []
    try:
        run.servers.router(objects)
        return plan_pause(run.record(objects), _sharding(run, objects), pause)
    except (Transient, LoginRefused) as error:
        if insist:
            raise
        # The rollout may be what mends the routers.
        run.task.warnings.append(f"The balancer is left running, because {error}")
        return []


def pause_balancer(run: ClusterRun, pause: BalancerPause = PAUSE, insist: bool = False) -> None:
    def plan(objects: Objects) -> list[Step]:
        # PBM stops the balancer too, and would start it again in the middle of the rollout.
        if not run.task.check_mode and run.await_backups():
            raise LookAgain
        return pause_steps(run, objects, pause, insist)

    if run.cluster.sharded:
        run.converge(plan, partial(_perform, run))


def resume_balancer(run: ClusterRun) -> None:
    if run.cluster.sharded:
        run.converge(lambda objects: plan_resume(run.record(objects)), partial(_perform, run))


def _sharding(run: ClusterRun, objects: Objects) -> Sharding:
    return inspect.sharding(run.servers.primary(objects, run.cluster.home))


def _perform(run: ClusterRun, step: Step) -> None:
    match step:
        case AddShard():
            sharding.add_shard(
                run.servers.router(run.look()), run.cluster.component(step.component).set_name, step.seeds
            )
        case SetBalancer():
            # A stop that timed out leaves the mode off and a migration running, which no new plan would wait for.
            run.persist(lambda: sharding.set_balancer(run.servers.router(run.look()), step.on))
        case SetWindow():
            sharding.set_window(run.servers.router(run.look()), step.window)
        case RemoveShard():
            drain(run, run.cluster.component(step.component).set_name)
        case _:
            run.write(step)
