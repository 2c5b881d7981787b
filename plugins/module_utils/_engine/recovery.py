"""The recover module, and its way back from the loss of a majority."""

from __future__ import annotations

from .._mongo import replset
from .._plan import rights
from .._plan.recovery import Recovery, check_names, describe_members, plan_recovery, require_named
from .._plan.reports import leader
from .._spec import values
from .._task import Task
from .cluster_run import ClusterRun, cluster_run
from .fencing import end_fencing, fence, settle_fences
from .lost_credentials import recover_credentials
from .waiting import wait_until_clear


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
            text = f"force a config of {recovery.unit.service} with only {', '.join(recovery.seats)}"
            run.do(text, _force, run, recovery)
            end_fencing(run, recovery.unit, {})
        run.say("run deploy to bring the other members back" if recoveries else "every replica set has a primary")


def _plan(run: ClusterRun, named: list[str], show: bool) -> list[Recovery]:
    cluster, objects = run.cluster, run.look()
    check_names(cluster, named)
    reports = run.servers.reports(objects, cluster.replsets)
    leaderless = [unit for unit in cluster.replsets if not leader(reports[unit.name])]
    members = [member for unit in leaderless for member in describe_members(objects, unit, reports[unit.name])]
    run.task.result["members"] = members
    for member in members if show else ():
        run.say(
            f"{member['name']}: "
            + (f"last write at {member['last_write']}" if member["last_write"] else member["problem"])
        )
    return [plan_recovery(objects, cluster, unit, reports[unit.name], named) for unit in leaderless]


def _force(run: ClusterRun, recovery: Recovery) -> None:
    unit = recovery.unit
    config = run.servers.reports(run.look(), [unit])[unit.name][recovery.heir].config or {}
    replset.reconfigure(run.servers.member(unit, recovery.heir), unit, config, recovery.seats, force=True)
    wait_until_clear(
        run,
        lambda: "" if leader(run.servers.reports(run.look(), [unit])[unit.name]) else "none is elected",
        "a primary",
    )
