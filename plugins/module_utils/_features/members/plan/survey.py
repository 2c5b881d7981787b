"""Turns Kubernetes objects and MongoDB's reports into the member planners' view and goal."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._base.data import Json, annotation, dig, is_terminating, name_of
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.nodes import lost_node
from ...._model.kubernetes.objects import Objects, ensure
from ...._model.kubernetes.pods import component_pods, component_statefulsets
from ...._model.member import MemberConfig, Place
from ...._model.record import read_record
from ...._model.reports import (
    Report,
    Reports,
    State,
    current_primary,
    horizons_in,
    is_outdated_view,
    newest_config,
    voting_hosts,
)
from ...._model.spec import Component
from ...._model.steps import Apply, Scale, Step
from ...volumes.plan.unbound import is_replaceable
from ..manifests.disruption_budget import disruption_budget
from . import replset, routers
from .steps import Reconfigure, forecast, takes_away
from .view import Goal, MemberState, View

MOST_LAG_SECONDS = 2
_MAJORITY = {"w": "majority", "wtimeout": 0}


@dataclass(frozen=True)
class Request:
    """What a run asks beyond the inventory. UIDs name what must go, so that nothing stays armed."""

    reshape: bool = True
    rolls: bool = True  # Whether pods are replaced for being outdated.
    restarts: dict[str, str] = field(default_factory=dict)  # Reasons, by pod UID.
    wipes: frozenset[str] = frozenset()  # Claim UIDs.
    primaries: dict[str, frozenset[str]] = field(default_factory=dict)  # By component.
    restarted: frozenset[str] = frozenset()  # Pod names.
    named: frozenset[str] = frozenset()  # If any pods are, other components are left alone.

    def concerns(self, component: Component) -> bool:
        return not self.named or any(component.has(pod) for pod in self.named)


def survey(
    objects: Objects, cluster: Cluster, component: Component, reports: Reports, request: Request, pending: list[Apply]
) -> View:
    """`pending` are the StatefulSet steps that come first, in a plan that is not being carried out."""
    ours = [step for step in pending if step.wanted["kind"] == "StatefulSet"]
    ours = [step for step in ours if name_of(step.wanted) in component.statefulsets]
    live = component_statefulsets(objects, cluster, component)
    statefulsets = {name_of(step.wanted): step.wanted for step in ours if step.live is None} | live
    templates = {
        name_of(step.wanted): step.wanted["spec"]["template"] for step in ours if step.new_pods or not step.live
    }
    claims, primary = claims_of(objects, component), current_primary(reports)
    members, outdated = {}, set()
    for name, pod in component_pods(objects, cluster, component).items():
        owner, claim = Place.of(name).statefulset, claims.get(name)
        reason = pods.outdated(pod, statefulsets[owner], templates.get(owner)) if owner in statefulsets else ""
        outdated |= {name} if reason else set()
        wipe = uid if (uid := dig(claim, "metadata", "uid")) in request.wipes else ""
        reason = (
            (reason if request.rolls else "")
            or request.restarts.get(pod["metadata"]["uid"], "")
            or ("a resync" if wipe else "")
        )
        if is_terminating(claim) and not dig(pod, "spec", "nodeName"):
            continue  # It waits for its old claim to go, and holds nothing.
        member = _member(component, name, pod, reports, primary)
        member = replace(member, cut_off=member.state is State.SILENT and bool(lost_node(objects, pod)))
        if not is_terminating(pod):
            member = replace(member, restart=reason, wipe=wipe, losing_claim=is_terminating(claim))
        members[name] = member
    holding = {pod: c for pod, c in claims.items() if not (is_terminating(c) or is_replaceable(c, cluster.name))}
    view = View(
        replicas={name: item["spec"]["replicas"] for name, item in statefulsets.items()},
        members=members,
        configs=_configs(component, newest_config(reports)),
        horizons=horizons_in(component, newest_config(reports)),
        recorded_id=read_record(objects, cluster).set_id(component),
        claims={pod: annotation(claim, meta.SET_ID) for pod, claim in holding.items()},
        layout=component.layout,
        write_concern=reports[primary].write_concern if primary else None,
        settled=all(
            dig(item, "status", "observedGeneration") == item["metadata"].get("generation") for item in live.values()
        ),
    )
    # A killed run's canary is known by its outdated siblings.
    rolling = {Place.of(pod).statefulset for pod in outdated}
    canaries = {pod for pod in view.pods if Place.of(pod).statefulset in rolling and pod not in outdated}
    return _with_pdb(objects, cluster, component, replace(view, on_trial=request.restarted | canaries))


def goal_of(cluster: Cluster, component: Component, view: View, request: Request) -> Goal:
    if not request.reshape:
        configs = view.configs or component.configs
        return Goal(component.service, view.replicas, configs, None, False, request.primaries.get(component.name))
    write_concern = None
    if component is cluster.home:
        # An arbiter would lower the implicit default to w: 1, so MongoDB wants it set first.
        arbiter = any(config.arbiter for other in cluster.replsets for config in other.configs.values())
        write_concern = cluster.default_write_concern or view.write_concern or (_MAJORITY if arbiter else None)
    replicas = {group.statefulset: group.size for group in component.groups}
    return Goal(component.service, replicas, component.configs, write_concern, horizons=component.horizons)


def next_step(component: Component, goal: Goal, view: View) -> Step | None:
    step = replset.next_step(goal, view) if component.is_replset else routers.next_step(goal, view)
    return step and replace(step, component=component.name, disturbs_backups=takes_away(step, view))


def plan_members(cluster: Cluster, component: Component, view: View, request: Request) -> list[Step]:
    goal = goal_of(cluster, component, view, request)
    steps = forecast(lambda goal, seen: next_step(component, goal, seen), goal, view)
    # No member of a stopped set can say what its config is, and the forecast supposes that it is right.
    if goal.reshape and view.recorded_id and not view.members and any(isinstance(step, Scale) for step in steps):
        text = f"correct the config of {goal.name}, if it turns out to differ"
        steps.append(Reconfigure(text, goal.configs, component=component.name))
    return steps


def _member(component: Component, name: str, pod: Json, reports: Reports, primary: str | None) -> MemberState:
    report = reports.get(name, Report())
    head = reports[primary] if primary else Report()
    hosts = voting_hosts(head)
    voters = [other for other, found in reports.items() if found.healthy_peers and component.address(other) in hosts]
    lag = head.applied - report.applied
    # A secondary picks no source while the set is idle; it then has everything, though.
    following = lag <= 0 or (bool(report.source) and lag <= MOST_LAG_SECONDS)

    def sees(observer: Report, peers: frozenset[str]) -> bool:
        return component.address(name) in peers and not is_outdated_view(observer, component.address(name), report)

    return MemberState(
        name=name,
        uid=pod["metadata"]["uid"],
        claim=component.member(name).claim,
        state=State.SECONDARY if report.state is State.PRIMARY and name != primary else report.state,
        ready=pods.is_ready(pod) and pods.server_runs(pod),
        caught_up=report.state is State.ARBITER or following,
        seen_by_primary=sees(head, head.reachable_peers if report.state is State.SILENT else head.healthy_peers),
        seen_by_all=all(sees(reports[voter], reports[voter].reachable_peers) for voter in voters),
        unschedulable=pods.is_unschedulable(pod),
        set_id=report.set_id,
    )


def pod_of(component: Component, address: str) -> str:
    if (member := component.member_at(address)) is None:
        raise Refusal(
            f"{component.service} has the member {address}, which is none of its pods. "
            "Remove it from the replica set config, or finish what it was added for."
        )
    return member.pod


def _configs(component: Component, config: Json | None) -> dict[str, MemberConfig] | None:
    if config is None:
        return None
    return {
        pod_of(component, member["host"]): MemberConfig(
            votes=int(member["votes"]),
            priority=member["priority"],
            hidden=member["hidden"],
            arbiter=member["arbiterOnly"],
            tags=member["tags"],
            delay=member.get("secondaryDelaySecs", 0),
        )
        for member in config["members"]
    }


def _with_pdb(objects: Objects, cluster: Cluster, component: Component, view: View) -> View:
    for step in ensure(objects, cluster.name, disruption_budget(cluster, component)):
        loosens = dig(step.live, "spec", "minAvailable", default=0) > step.wanted["spec"]["minAvailable"]
        return replace(view, pdb=step, pdb_loosens=loosens)
    return view
