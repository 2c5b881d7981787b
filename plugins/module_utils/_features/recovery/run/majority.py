"""The recover module, and its way back from the loss of a majority."""

from __future__ import annotations

from ...._base import values
from ...._base.task import Task
from ...._engine.cluster_run import ClusterRun, cluster_run
from ...._engine.waiting import wait_until_clear
from ...._model import rights
from ...._model.reports import current_primary
from ...._mongodb import replset
from ..plan.majority import Recovery, check_names, describe_members, plan_recovery, require_named
from .credentials import recover_credentials
from .fencing import end_fencing, fence, settle_fences


def recover(task: Task) -> None:
    what = values.choice("majority", "credentials")(task.options["what"] or "", "mongodb_recover")
    named = values.words(values.text)(task.options["survivors"] or [], "mongodb_members")
    with cluster_run(task) as run:
        if what == "credentials":
            return recover_credentials(run)
        run.require_running()
        settle_fences(run)
        recoveries = _plan(run, named, show=True)
        if recoveries and not task.check_mode:
            values.require_confirmation(
                task.options["confirm"], run.cluster.name, "writes that no survivor holds are given up."
            )
            require_named(recoveries)
            run.hold_lock(rights.on("Pod", "patch delete") + rights.on("StatefulSet", "patch"))
            recoveries = _plan(run, named, show=False)
            require_named(recoveries)
        for recovery in recoveries:
            fence(run, recovery)
            text = f"force a config of {recovery.component.service} with only {', '.join(recovery.configs)}"
            run.do(text, _force, run, recovery)
            end_fencing(run, recovery.component, {})
        run.say("run deploy to bring the other members back" if recoveries else "every replica set has a primary")


def _plan(run: ClusterRun, named: list[str], show: bool) -> list[Recovery]:
    cluster, objects = run.cluster, run.look()
    check_names(cluster, named)
    reports = run.servers.reports(objects, cluster.replsets)
    without_primary = [component for component in cluster.replsets if not current_primary(reports[component.name])]
    members = [
        member
        for component in without_primary
        for member in describe_members(objects, component, reports[component.name])
    ]
    run.task.result["members"] = members
    for member in members if show else ():
        run.say(
            f"{member['name']}: "
            + (f"last write at {member['last_write']}" if member["last_write"] else member["problem"])
        )
    return [plan_recovery(objects, cluster, component, reports[component.name], named) for component in without_primary]


def _force(run: ClusterRun, recovery: Recovery) -> None:
    component = recovery.component
    config = run.servers.reports(run.look(), [component])[component.name][recovery.successor].config or {}
    replset.reconfigure(
        run.servers.member(component, recovery.successor), component, config, recovery.configs, force=True
    )
    wait_until_clear(
        run,
        lambda: (
            "" if current_primary(run.servers.reports(run.look(), [component])[component.name]) else "none is elected"
        ),
        "a primary",
    )
