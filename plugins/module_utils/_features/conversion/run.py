"""The conversion module."""

from __future__ import annotations

from functools import partial

from ..._base.errors import Refusal
from ..._engine.cluster_run import ClusterRun
from ..._model.kubernetes.objects import Objects
from ..._model.steps import Step
from ..._mongodb import inspect, logins, sharding
from ..accounts.run.credentials import keep_credentials
from ..accounts.run.users import add_manager
from ..sharding.plan import AddShard
from .plan import CopyAccounts, first_shard, plan_conversion


def finish_conversion(run: ClusterRun) -> None:
    cluster = run.cluster

    def plan(objects: Objects) -> list[Step]:
        if not run.record(objects).set_id(cluster.home):
            raise Refusal(f"{cluster.home.service} is not running yet. Run the deploy playbook.")
        found = inspect.sharding(run.servers.primary(objects, cluster.home))
        return plan_conversion(cluster, run.record(objects), found)

    if cluster.existing.converting:
        run.converge(plan, partial(_perform, run))
        if not run.task.check_mode:
            run.read_cluster()
            keep_credentials(run)


def _perform(run: ClusterRun, step: Step) -> None:
    cluster, shard, objects = run.cluster, first_shard(run.cluster), run.look()
    if isinstance(step, CopyAccounts):
        source, target = (run.servers.primary(objects, component) for component in (shard, cluster.home))
        logins.copy_accounts(source, target)
        sharding.copy_default_concerns(source, target)
    elif isinstance(step, AddShard):
        add_manager(run)
        sharding.add_shard(run.servers.router(objects), shard.set_name, step.seeds)
    else:
        run.write(step)
