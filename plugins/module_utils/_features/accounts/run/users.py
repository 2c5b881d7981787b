"""The users module."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from ...._base.errors import Transient
from ...._engine.cluster_run import ClusterRun
from ...._engine.executor import Look
from ...._model.cluster import Cluster
from ...._model.component import Component, Part
from ...._model.kubernetes.objects import Objects
from ...._model.record import read_record
from ...._model.reports import Accounts
from ...._model.spec import BACKUP_USER, MANAGER_USER
from ...._model.steps import Step
from ...._mongodb import inspect, replset
from ...._mongodb.server import LoginRefused, Server
from ...monitoring.run import restart_exporters
from ..plan.connections import alternate
from ..plan.users import AccountCommand, plan_accounts, plan_own_drops, plan_users, wanted_accounts

# A router asks the config servers about changed users every 30 s.
_CACHE_SECONDS = 45


def users(run: ClusterRun) -> None:
    keep_users(run)
    restart_exporters(run)


def read_accounts(cluster: Cluster, component: Component, primary: Server) -> Accounts:
    wanted, roles = wanted_accounts(cluster, component)
    return inspect.accounts(primary, [*wanted, *map(alternate, wanted)], roles)


def account_steps(run: ClusterRun, objects: Objects) -> list[Step]:
    cluster, record = run.cluster, read_record(objects, run.cluster)
    components = [component for component in cluster.replsets if record.set_id(component)]
    present = {
        component.name: read_accounts(cluster, component, run.servers.primary(objects, component))
        for component in components
    }
    return plan_accounts(objects, cluster, present, run.now())


def mend_manager(run: ClusterRun) -> None:
    """A killed rotation may have left its Secret ahead of MongoDB, and without it no router can be managed."""
    cluster, objects = run.cluster, run.look()
    with suppress(Transient):
        primary = run.servers.primary(objects, cluster.home)
        for step in plan_users(objects, cluster, cluster.home, read_accounts(cluster, cluster.home, primary)):
            if isinstance(step, AccountCommand) and step.command.get("updateUser") == MANAGER_USER:
                run.execute(step, partial(change, run), Look())


def add_manager(run: ClusterRun) -> None:
    """Ahead of the others, whose Secrets may be still to come."""

    def plan(objects: Objects) -> list[Step]:
        cluster = run.cluster
        present = read_accounts(cluster, cluster.home, run.servers.primary(objects, cluster.home))
        steps = plan_users(objects, cluster, cluster.home, present)
        return [one for one in steps if isinstance(one, AccountCommand) and MANAGER_USER in one.command.values()]

    run.converge(plan, partial(change, run))


def drop_own_users(run: ClusterRun) -> None:
    def plan(objects: Objects) -> list[Step]:
        cluster, primary = run.cluster, partial(run.servers.primary, objects)
        return [
            step
            for one in cluster.replsets
            for step in plan_own_drops(cluster, one, read_accounts(cluster, one, primary(one)))
        ]

    run.converge(plan, partial(change, run))


def keep_users(run: ClusterRun) -> None:
    cached = False

    def perform(step: Step) -> None:
        nonlocal cached
        cached |= isinstance(step, AccountCommand) and not step.command.keys() & {"createUser", "createRole"}
        change(run, step)

    run.converge(lambda objects: account_steps(run, objects), perform)
    if cached:
        run.servers.forget_secrets()
        run.wait(lambda: tell_routers(run), "the routers to take in the users", seconds=_CACHE_SECONDS)


def tell_routers(run: ClusterRun) -> str:
    """Why one still goes by the users as they were. One that is out of reach finds out by itself."""
    for component in run.cluster.components_of(Part.MONGOS):
        for pod in run.servers.running(run.look(), component):
            try:
                with suppress(Transient):
                    router = run.servers.managing(component, pod)
                    run.aside("clear the cache of users", partial(router.run, {"invalidateUserCache": 1}))
            except LoginRefused as error:
                return str(error)
    return ""


def change(run: ClusterRun, step: Step) -> None:
    if isinstance(step, AccountCommand):
        primary = run.servers.primary(run.look(), run.cluster.component(step.component))
        replset.change_account(primary, step.database, step.command)
        if BACKUP_USER in step.command.values():
            # A backup's oplog starts with the last write before it. Replaying this one would take PBM's rights away.
            replset.append_oplog_note(primary, "the backup user has changed")
    else:
        run.write(step)
