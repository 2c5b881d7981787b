"""The users module."""

from __future__ import annotations

from .._mongo import inspect, replset
from .._mongo.server import Server
from .._plan.objects import Objects
from .._plan.record import read_record
from .._plan.steps import Step
from .._plan.users import AccountCommand, Accounts, plan_users, wanted_accounts
from .._spec.model import Cluster, Unit
from .._task import Task
from .cluster_run import ClusterRun, cluster_run


def users(task: Task) -> None:
    with cluster_run(task) as run:
        keep_users(run)


def read_accounts(cluster: Cluster, unit: Unit, primary: Server) -> Accounts:
    return inspect.accounts(primary, *wanted_accounts(cluster, unit))


def keep_users(run: ClusterRun) -> None:
    cluster = run.cluster

    def plan(objects: Objects) -> list[Step]:
        record = read_record(objects, cluster)
        return [
            step
            for unit in cluster.replsets
            if record.set_id(unit)
            for step in plan_users(
                objects, cluster, unit, read_accounts(cluster, unit, run.servers.primary(objects, unit))
            )
        ]

    def perform(step: Step) -> None:
        if isinstance(step, AccountCommand):
            replset.change_account(run.servers.primary(run.look(), step.unit), step)
        else:
            run.write(step)

    run.converge(plan, perform)
