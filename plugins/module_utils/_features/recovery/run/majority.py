"""The way back from the loss of a majority."""

from __future__ import annotations

import secrets
from collections.abc import Callable

from ...._base import values
from ...._base.clock import uptime
from ...._base.data import Json, dig, name_of
from ...._base.errors import Failure, Refusal, Transient
from ...._engine.cluster_run import ClusterRun
from ...._kubernetes import writes
from ...._kubernetes.client import ApiError
from ...._model.cluster import Cluster
from ...._model.component import Component, Group
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, component_statefulsets, generation_of
from ...._model.reports import Report, Reports, current_primary
from ...._model.sites import Site
from ...._model.steps import Step
from ...._mongodb import replset, sites
from ...members.manifests.fence import fence_in, fenced
from ...members.plan.steps import EndMaintenance
from ...members.run.maintenance import end_maintenance
from ...sites.run.holdings import look_at
from ..plan.fencing import AwaitStop, ForceConfig, SetFence, plan_aftermath, plan_forcing
from ..plan.heartbeats import check_heartbeats
from ..plan.majority import (
    abandoned_pods,
    as_returned,
    check_names,
    describe_members,
    plan_recovery,
    plan_return,
    require_named,
    require_stopped,
)

# Of two configs, that of the later term wins. External members that were given up must never elect their way past ours.
_TERMS_AHEAD = 10_000
# The hash that a group's pod template has.
Stamp = Callable[[Objects, Cluster, Component, Group], str]


def recover_majority(run: ClusterRun, stamp_of: Stamp) -> None:
    options, token = run.task.options, secrets.token_hex(4)
    named = values.words(values.text)(options["survivors"] or [], "mongodb_members")
    recovered: set[str] = set()
    is_surveyed, began = False, uptime()
    run.require_running()
    check_names(run.cluster, named)

    def settled_reports(objects: Objects) -> dict[str, Reports]:
        run_age = uptime() - began  # Before they are asked, so that a slow answer makes no heartbeat look newer.
        reports = run.servers.reports(objects, run.cluster.replsets)
        try:
            for one in run.cluster.replsets:
                check_heartbeats(one, reports[one.name], run_age)
        except Transient:
            run.say("wait for heartbeats to show which members are left")
            raise
        return reports

    def returns(objects: Objects) -> list[Step]:
        reports = settled_reports(objects)
        lost = [one for one in run.cluster.replsets if not current_primary(reports[one.name])]
        return [step for one in lost for step in plan_return(objects, run.cluster, one, reports[one.name])]

    def plan(objects: Objects) -> list[Step]:
        nonlocal is_surveyed
        cluster = run.cluster
        reports = settled_reports(objects)
        if run.task.check_mode:
            reports = {name: as_returned(objects, reported) for name, reported in reports.items()}
        primaries = {one.name: current_primary(reports[one.name]) for one in cluster.replsets}
        lost = [one for one in cluster.replsets if not primaries[one.name]]
        if not is_surveyed:
            is_surveyed = True
            _show(run, [member for one in lost for member in describe_members(objects, one, reports[one.name])])
        recoveries = [plan_recovery(objects, cluster, one, reports[one.name], named) for one in lost]
        if recoveries and not run.task.check_mode:
            values.require_confirmation(options["confirm"], cluster.name, "writes that no survivor holds are given up.")
            require_named(recoveries)
        for site in cluster.sites:
            if abandoned := abandoned_pods(site, recoveries):
                require_stopped(site, abandoned, _pods_of(run, site))
        steps = [step for recovery in recoveries for step in plan_forcing(objects, cluster, recovery, token)]
        recovered.update(recovery.component.name for recovery in recoveries if run.lock or run.task.check_mode)
        for one in cluster.replsets:
            if primary := primaries[one.name]:
                steps += plan_aftermath(objects, cluster, one, reports[one.name][primary])
        return steps

    def perform(step: Step) -> None:
        match step:
            case EndMaintenance():
                end_maintenance(run, step)
            case SetFence():
                _set_fence(run, step, stamp_of)
            case AwaitStop():
                _await_stop(run, step)
            case ForceConfig():
                _force(run, step)
            case _:
                run.write(step)

    if run.cluster.sharded:
        run.converge(returns, perform)
    run.converge(plan, perform)
    first = "mark what is lost as absent, and " if run.cluster.spans else ""
    run.say(f"{first}run deploy to bring the other members back" if recovered else "every replica set has a primary")


def _pods_of(run: ClusterRun, site: Site) -> list[Json]:
    try:
        return look_at(site).select("Pod", meta.owner_labels(site.name))
    except Failure as failure:
        if isinstance(failure, ApiError) and not run.cluster.allow_unsafe:
            raise Refusal(
                f"The site {site.host} answers, but does not show whether its members run. {failure} "
                "If you are sure that they do not, set mongodb_allow_unsafe."
            ) from failure
        if (warning := f"The site {site.host} is taken to be down. {failure}") not in run.task.warnings:
            run.task.warnings.append(warning)
        return []


def _show(run: ClusterRun, members: list[Json]) -> None:
    """Under the lock, it says only what has changed since the first look."""
    shown, run.task.result["members"] = run.task.result.get("members", []), members
    for member in (one for one in members if one not in shown):
        known = f"last write at {member['last_write']}" if member["last_write"] else member["problem"]
        run.say(f"{member['name']}: {known}")


def _set_fence(run: ClusterRun, step: SetFence, stamp_of: Stamp) -> None:
    """It takes no other change from the inventory, and leaves the survivors as current as they were."""
    objects, component, name = run.look(), run.cluster.component(step.component), step.statefulset
    live = component_statefulsets(objects, run.cluster, component)[name]
    template = live["spec"]["template"]
    stamps = template["metadata"]["annotations"]
    for group in (group for group in component.groups if group.statefulset == name):
        cluster = run.cluster.with_generation(group, generation_of(template))
        before, after = (
            stamp_of(objects, cluster.having(fences={component.name: fence}), component, group)
            for fence in (fence_in(template["spec"]), step.fence)
        )
        if stamps[meta.TEMPLATE] == before:
            stamps[meta.TEMPLATE] = after
    template["spec"] = fenced(template["spec"], step.fence, name, component.layout)
    generation = writes.replace_template(run.kube, name, template)["metadata"]["generation"]
    run.wait(
        lambda: name if dig(run.kube.get("StatefulSet", name), "status", "observedGeneration") < generation else "",
        "Kubernetes to take the template in",
    )
    latest = dig(run.kube.get("StatefulSet", name), "status", "updateRevision")
    # Or the next deploy would begin by restarting what may be the only voter.
    for pod in component_pods(objects, run.cluster, component).values():
        if pods.revision(pod) == live["status"]["updateRevision"] and name_of(pod) not in step.fence.pods:
            writes.patch(run.kube, "Pod", name_of(pod), {"metadata": {"labels": {"controller-revision-hash": latest}}})


def _await_stop(run: ClusterRun, step: AwaitStop) -> None:
    run.wait(
        lambda: ", ".join(pod for pod in step.pods if dig(run.kube.get("Pod", pod), "metadata", "uid") in step.uids),
        "the lost members to stop",
        lambda: "They may still take writes. Power their nodes off, delete the pods with --force, and run again.",
    )


def _force(run: ClusterRun, step: ForceConfig) -> None:
    component = run.cluster.component(step.component)

    def reports() -> Reports:
        return run.servers.reports(run.look(), [component])[component.name]

    if not (config := (report := reports().get(step.pod, Report())).config):
        raise Transient(f"{step.pod} does not answer")
    if component.spans:
        sites.raise_term(run.servers.member(component, step.pod), config, report.term + _TERMS_AHEAD)
    replset.reconfigure(run.servers.member(component, step.pod), component, config, step.configs, force=True)
    run.wait(lambda: "" if current_primary(reports()) else "none is elected", "a primary")
