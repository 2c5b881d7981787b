"""Keeps the members that a recovery gives up from coming back with their old config."""

from __future__ import annotations

import secrets
from dataclasses import replace

from .._data import Json, dig, name_of
from .._kube import writes
from .._manifests import meta
from .._manifests.pod import fenced as fenced_spec
from .._manifests.pod import fenced_pods
from .._plan.generations import generation_of, template_stamp
from .._plan.objects import remove
from .._plan.pods import revision, unit_pods, unit_statefulsets
from .._plan.record import read_record
from .._plan.recovery import Recovery, was_forced
from .._plan.reports import leader
from .._plan.view import statefulset_of
from .._spec.model import Unit, claim_name
from .cluster_run import ClusterRun
from .waiting import wait_until_clear


def fence(run: ClusterRun, recovery: Recovery) -> None:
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


def settle_fences(run: ClusterRun) -> None:
    """After a killed recovery."""
    objects = run.look()
    record = read_record(objects, run.cluster).data
    for unit in run.cluster.replsets:
        earlier = record.get(f"fencing.{unit.name}")
        reports = {} if earlier is None else run.servers.reports(objects, [unit])[unit.name]
        if earlier is None or not (primary := leader(reports)):
            continue
        run.hold_lock()
        if was_forced(unit, reports[primary]):
            end_fencing(run, unit, {})
            continue
        for name in unit_statefulsets(objects, run.cluster, unit):
            run.do(f"take the fence out of {name}", _fence_template, run, unit, replace(unit, fence=earlier), name)
        end_fencing(run, unit, {f"fence.{unit.name}": earlier or None})
        run.reread_record()


def end_fencing(run: ClusterRun, unit: Unit, more: Json) -> None:
    ended = {f"fencing.{unit.name}": None} | more
    run.converge(lambda objects: read_record(objects, run.cluster).ensure("record that the recovery has ended", ended))


def _fence_template(run: ClusterRun, unit: Unit, fenced: Unit, name: str) -> None:
    """It takes no other change from the inventory, and leaves the survivors as current as they were."""
    cluster, objects = run.cluster, run.look()
    live = unit_statefulsets(objects, cluster, unit)[name]
    template = live["spec"]["template"]
    template["spec"] = fenced_spec(template["spec"], fenced.fence, name)
    stamps = template["metadata"]["annotations"]
    for group in (replace(group, generation=generation_of(template)) for group in unit.groups):
        if group.statefulset == name and stamps[meta.TEMPLATE] == template_stamp(objects, cluster, unit, group):
            stamps[meta.TEMPLATE] = template_stamp(objects, cluster, fenced, group)
    generation = writes.replace_template(run.kube, name, template)["metadata"]["generation"]
    wait_until_clear(
        run,
        lambda: name if dig(run.kube.get("StatefulSet", name), "status", "observedGeneration") < generation else "",
        "Kubernetes to take the template in",
    )
    latest = dig(run.kube.get("StatefulSet", name), "status", "updateRevision")
    # Or the next deploy would begin by restarting what may be the only voter.
    for pod in unit_pods(objects, cluster, unit).values():
        if revision(pod) == live["status"]["updateRevision"] and name_of(pod) not in fenced_pods(fenced.fence):
            writes.patch(run.kube, "Pod", name_of(pod), {"metadata": {"labels": {"controller-revision-hash": latest}}})
