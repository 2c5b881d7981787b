"""The users module."""

from __future__ import annotations

from contextlib import suppress

from .._errors import Transient
from .._mongo import inspect, replset
from .._mongo.server import LoginRefused, Server
from .._plan.objects import Objects
from .._plan.record import read_record
from .._plan.steps import Step
from .._plan.users import AccountCommand, Accounts, plan_accounts, plan_users, wanted_accounts
from .._spec.model import MANAGER_USER, Cluster, Part, Unit
from .._task import Task
from .cluster_run import ClusterRun, cluster_run
from .restarts import restart_exporters
from .waiting import wait_until_clear

# A router asks the config servers about changed users every 30 s.
_CACHE_SECONDS = 45


def users(task: Task) -> None:
    with cluster_run(task) as run:
        keep_users(run)
        restart_exporters(run)


def read_accounts(cluster: Cluster, unit: Unit, primary: Server) -> Accounts:
    return inspect.accounts(primary, *wanted_accounts(cluster, unit))


def account_steps(run: ClusterRun, objects: Objects) -> list[Step]:
    cluster, record = run.cluster, read_record(objects, run.cluster)
    units = [unit for unit in cluster.replsets if record.set_id(unit)]
    present = {unit.name: read_accounts(cluster, unit, run.servers.primary(objects, unit)) for unit in units}
    return plan_accounts(objects, cluster, present)


def mend_manager(run: ClusterRun) -> None:
    """A killed rotation may have left its Secret ahead of MongoDB, and without it no router can be managed."""
    cluster, objects = run.cluster, run.look()
    with suppress(Transient):
        primary = run.servers.primary(objects, cluster.home)
        for step in plan_users(objects, cluster, cluster.home, read_accounts(cluster, cluster.home, primary)):
            if isinstance(step, AccountCommand) and step.command.get("updateUser") == MANAGER_USER:
                run.do(step.text, replset.change_account, primary, step)


def keep_users(run: ClusterRun) -> None:
    cached = False

    def perform(step: Step) -> None:
        nonlocal cached
        if isinstance(step, AccountCommand):
            cached |= not step.command.keys() & {"createUser", "createRole"}
            replset.change_account(run.servers.primary(run.look(), step.unit), step)
        else:
            run.write(step)

    run.converge(lambda objects: account_steps(run, objects), perform)
    if cached:
        run.servers.forget_secrets()
        wait_until_clear(run, lambda: tell_routers(run), "the routers to take in the users", seconds=_CACHE_SECONDS)


def tell_routers(run: ClusterRun) -> str:
    """Why one still goes by the users as they were. One that is out of reach finds out by itself."""
    for unit in run.cluster.units_of(Part.MONGOS):
        for pod in run.servers.running(run.look(), unit):
            try:
                with suppress(Transient):
                    run.servers.managing(unit, pod).run({"invalidateUserCache": 1})
            except LoginRefused as error:
                return str(error)
    return ""
