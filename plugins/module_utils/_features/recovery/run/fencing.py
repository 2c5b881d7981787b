"""Keeps the members that a recovery gives up from coming back with their old config."""

from __future__ import annotations

import secrets
from dataclasses import replace

from ...._base.data import Json, dig, name_of
from ...._cluster.plan.generations import generation_of, template_stamp
from ...._engine.cluster_run import ClusterRun
from ...._engine.waiting import wait_until_clear
from ...._kubernetes import writes
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import remove
from ...._model.kubernetes.pods import component_pods, component_statefulsets, revision
from ...._model.member import statefulset_of
from ...._model.record import read_record
from ...._model.reports import current_primary
from ...._model.spec import Component, claim_name
from ...members.manifests.fence import fenced as fenced_spec
from ...members.manifests.fence import fenced_pods
from ..plan.majority import Recovery, was_forced


def fence(run: ClusterRun, recovery: Recovery) -> None:
    """Before the new config: lost members that came back together with the old one could elect their own primary."""
    component, lost = recovery.component, recovery.lost
    if not lost:
        return
    fenced = replace(component, fence=" ".join([secrets.token_hex(4), *lost]))
    text = f"have {', '.join(lost)} set their data aside when they next start, and copy it afresh"
    record, pending = read_record(run.look(), run.cluster), f"fencing.{component.name}"
    run.carry_out(
        record.change(
            text, {f"fence.{component.name}": fenced.fence, pending: record.data.get(pending, component.fence)}
        ),
        run.write,
    )
    for name in component_statefulsets(run.look(), run.cluster, component).keys() & set(map(statefulset_of, lost)):
        run.do(f"put that in the template of {name}", _fence_template, run, component, fenced, name)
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
    for component in run.cluster.replsets:
        earlier = record.get(f"fencing.{component.name}")
        reports = {} if earlier is None else run.servers.reports(objects, [component])[component.name]
        if earlier is None or not (primary := current_primary(reports)):
            continue
        run.hold_lock()
        if was_forced(component, reports[primary]):
            end_fencing(run, component, {})
            continue
        for name in component_statefulsets(objects, run.cluster, component):
            run.do(
                f"take the fence out of {name}",
                _fence_template,
                run,
                component,
                replace(component, fence=earlier),
                name,
            )
        end_fencing(run, component, {f"fence.{component.name}": earlier or None})
        run.reread_record()


def end_fencing(run: ClusterRun, component: Component, more: Json) -> None:
    ended = {f"fencing.{component.name}": None} | more
    run.converge(lambda objects: read_record(objects, run.cluster).ensure("record that the recovery has ended", ended))


def _fence_template(run: ClusterRun, component: Component, fenced: Component, name: str) -> None:
    """It takes no other change from the inventory, and leaves the survivors as current as they were."""
    cluster, objects = run.cluster, run.look()
    live = component_statefulsets(objects, cluster, component)[name]
    template = live["spec"]["template"]
    template["spec"] = fenced_spec(template["spec"], fenced.fence, name)
    stamps = template["metadata"]["annotations"]
    for group in (replace(group, generation=generation_of(template)) for group in component.groups):
        if group.statefulset == name and stamps[meta.TEMPLATE] == template_stamp(objects, cluster, component, group):
            stamps[meta.TEMPLATE] = template_stamp(objects, cluster, fenced, group)
    generation = writes.replace_template(run.kube, name, template)["metadata"]["generation"]
    wait_until_clear(
        run,
        lambda: name if dig(run.kube.get("StatefulSet", name), "status", "observedGeneration") < generation else "",
        "Kubernetes to take the template in",
    )
    latest = dig(run.kube.get("StatefulSet", name), "status", "updateRevision")
    # Or the next deploy would begin by restarting what may be the only voter.
    for pod in component_pods(objects, cluster, component).values():
        if revision(pod) == live["status"]["updateRevision"] and name_of(pod) not in fenced_pods(fenced.fence):
            writes.patch(run.kube, "Pod", name_of(pod), {"metadata": {"labels": {"controller-revision-hash": latest}}})
