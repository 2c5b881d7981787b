"""The recover module, and its way back from the loss of a majority."""

from __future__ import annotations

import secrets
from dataclasses import replace

from .._data import Json, dig, name_of
from .._errors import InputError
from .._kube import writes
from .._manifests import meta
from .._manifests.group import statefulset_entry
from .._manifests.pod import fenced as fenced_spec
from .._manifests.workload import build_workload
from .._mongo import replset
from .._plan import rights
from .._plan.cluster import hook_digests
from .._plan.objects import remove
from .._plan.pods import revision
from .._plan.record import read_record
from .._plan.recovery import Recovery, describe_members, plan_recovery
from .._plan.reports import leader
from .._plan.survey import unit_pods, unit_statefulsets
from .._plan.view import statefulset_of
from .._spec import values
from .._spec.model import Unit, claim_name
from .._task import Task
from .cluster_run import ClusterRun, cluster_run
from .lost_credentials import recover_credentials
from .waiting import wait_until_clear


def recover(task: Task) -> None:
    what = values.choice("majority", "credentials")(task.options["what"] or "", "mongodb_recover")
    named = values.words(values.text)(task.options["survivors"] or [], "mongodb_members")
    with cluster_run(task) as run:
        if what == "credentials":
            return recover_credentials(run)
        run.require_running()
        _settle_fences(run)
        recoveries = _plan(run, named, show=True)
        if recoveries and not task.check_mode:
            values.require_confirmation(
                task.options["confirm"], run.cluster.name, "writes that no survivor holds are given up."
            )
            _require_named(recoveries)
            run.hold_lock(rights.on("Pod", "patch delete") + rights.on("StatefulSet", "patch"))
            recoveries = _plan(run, named, show=False)
            _require_named(recoveries)
        for recovery in recoveries:
            _fence(run, recovery)
            text = f"force a config of {recovery.unit.service} with only {', '.join(recovery.seats)}"
            run.do(text, _force, run, recovery)
            _end_fencing(run, recovery.unit, {})
        run.say("run deploy to bring the other members back" if recoveries else "every replica set has a primary")


def _plan(run: ClusterRun, named: list[str], show: bool) -> list[Recovery]:
    cluster, objects = run.cluster, run.look()
    for pod in named:
        if not any(statefulset_of(pod) in unit.statefulsets for unit in cluster.replsets):
            hint = values.suggestion(pod, [name for unit in cluster.replsets for name in unit.seats])
            raise InputError("mongodb_members", f"the cluster has no member '{pod}'. {hint}")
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


def _require_named(recoveries: list[Recovery]) -> None:
    if any(recovery.guessed for recovery in recoveries):
        answering = ",".join(pod for recovery in recoveries for pod in recovery.seats)
        raise InputError(
            "mongodb_members",
            "members that do not answer still have their volumes, and may only be restarting. "
            f"If they are lost, name the survivors: mongodb_members={answering}",
        )


def _fence(run: ClusterRun, recovery: Recovery) -> None:
    """Before the new config: lost members that came back together with the old one could elect their own primary."""
    unit, lost = recovery.unit, recovery.lost
    if not lost:
        return
    fenced = replace(unit, fence=" ".join([secrets.token_hex(4), *lost]))
    text = f"have {', '.join(lost)} set their data aside when they next start, and copy it afresh"
    record, pending = read_record(run.look(), run.cluster), f"fencing.{unit.name}"
    run.carry_out(
        record.change(text, {f"fence.{unit.name}": fenced.fence, pending: record.data.get(pending, unit.fence)}),
        run.write,
    )
    for name in unit_statefulsets(run.look(), run.cluster, unit).keys() & set(map(statefulset_of, lost)):
        run.do(f"put that in the template of {name}", _fence_template, run, unit, fenced, name)
    old: dict[str, str] = {}
    for name in lost:
        objects = run.look()
        claim, pod = objects.get("PersistentVolumeClaim", claim_name(name)), objects.get("Pod", name)
        for step in remove(claim, "its volume is gone") if claim and dig(claim, "status", "phase") == "Lost" else ():
            run.carry_out(step, run.write)
        for step in remove(pod, "it must not run with its old config") if pod else ():
            run.carry_out(step, run.write)
        old |= {name: pod["metadata"]["uid"]} if pod else {}
    if not run.task.check_mode:
        wait_until_clear(
            run,
            lambda: ", ".join(name for name in old if dig(run.kube.get("Pod", name), "metadata", "uid") == old[name]),
            "the lost members to stop",
            lambda: "They may still take writes. Power their nodes off, delete the pods with --force, and run again.",
        )


def _settle_fences(run: ClusterRun) -> None:
    """After a killed recovery. If the members came back before any config was forced, their data is the set's."""
    objects = run.look()
    record = read_record(objects, run.cluster).data
    for unit in run.cluster.replsets:
        earlier = record.get(f"fencing.{unit.name}")
        reports = {} if earlier is None else run.servers.reports(objects, [unit])[unit.name]
        if earlier is None or not (primary := leader(reports)):
            continue
        run.hold_lock()
        seated = {member["host"] for member in dig(reports[primary].config, "members", default=[])}
        if seated.isdisjoint(map(unit.address, unit.fence.split()[1:])):
            _end_fencing(run, unit, {})
            continue
        for name in unit_statefulsets(objects, run.cluster, unit):
            run.do(f"take the fence out of {name}", _fence_template, run, unit, replace(unit, fence=earlier), name)
        _end_fencing(run, unit, {f"fence.{unit.name}": earlier or None})
        run.reread_record()


def _end_fencing(run: ClusterRun, unit: Unit, more: Json) -> None:
    ended = {f"fencing.{unit.name}": None} | more
    run.converge(lambda objects: read_record(objects, run.cluster).ensure("record that the recovery has ended", ended))


def _fence_template(run: ClusterRun, unit: Unit, fenced: Unit, name: str) -> None:
    """It takes no other change from the inventory, and leaves the survivors as current as they were."""
    cluster, objects = run.cluster, run.look()
    live = unit_statefulsets(objects, cluster, unit)[name]
    template = live["spec"]["template"]
    template["spec"] = fenced_spec(template["spec"], fenced.fence, name)
    before, after = (_stamp(run, version, name) for version in (unit, fenced))
    if template["metadata"]["annotations"][meta.TEMPLATE] == before:
        template["metadata"]["annotations"][meta.TEMPLATE] = after
    generation = writes.replace_template(run.kube, name, template)["metadata"]["generation"]
    wait_until_clear(
        run,
        lambda: name if dig(run.kube.get("StatefulSet", name), "status", "observedGeneration") < generation else "",
        "Kubernetes to take the template in",
    )
    latest = dig(run.kube.get("StatefulSet", name), "status", "updateRevision")
    # Or the next deploy would begin by restarting what may be the only voter.
    for pod in unit_pods(objects, cluster, unit).values():
        if revision(pod) == live["status"]["updateRevision"] and name_of(pod) not in fenced.fence.split():
            writes.patch(run.kube, "Pod", name_of(pod), {"metadata": {"labels": {"controller-revision-hash": latest}}})


def _stamp(run: ClusterRun, unit: Unit, name: str) -> str | None:
    cluster = run.cluster
    for group in unit.groups:
        if group.statefulset == name:
            entry = statefulset_entry(cluster, unit, group, 0, hook_digests(run.look(), cluster, [unit]))
            wanted = build_workload(cluster.name, entry, group.path).statefulset
            return str(dig(wanted, "spec", "template", "metadata", "annotations", meta.TEMPLATE))
    return None


def _force(run: ClusterRun, recovery: Recovery) -> None:
    unit = recovery.unit
    config = run.servers.reports(run.look(), [unit])[unit.name][recovery.heir].config or {}
    replset.reconfigure(run.servers.member(unit, recovery.heir), unit, config, recovery.seats, force=True)
    wait_until_clear(
        run,
        lambda: "" if leader(run.servers.reports(run.look(), [unit])[unit.name]) else "none is elected",
        "a primary",
    )
