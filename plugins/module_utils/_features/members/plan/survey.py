"""Turns Kubernetes objects and MongoDB's reports into the member planners' view and goal."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._base.data import Json, annotation, dig, is_taken_in, is_terminating, name_of
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.nodes import lost_node
from ...._model.kubernetes.objects import Objects, ensure
from ...._model.kubernetes.pods import component_pods, component_statefulsets
from ...._model.member import MemberConfig, Place, is_external
from ...._model.record import read_record
from ...._model.reports import (
    Report,
    Reports,
    State,
    current_primary,
    horizons_in,
    hosts_in,
    is_outdated_view,
    newest_config,
    voting_hosts,
)
from ...._model.steps import Apply, Scale, Step
from ...volumes.plan.unbound import is_replaceable
from ..manifests.disruption_budget import disruption_budget
from . import replset, routers
from .external import external_goal, require_no_slip, require_own_names, supposed
from .maintenance import needs_maintenance
from .steps import Reconfigure, disturbs_clients, forecast, takes_away
from .view import Goal, MemberState, View
from .votes import return_vote

_MAJORITY = {"w": "majority", "wtimeout": 0}
# Enough for the DNS cache and a heartbeat that hangs. After that, waiting does not bring members together.
_SECONDS_TO_MEET = 60


@dataclass(frozen=True)
class Request:
    """What a run asks beyond the inventory. UIDs name what must go, so that nothing stays armed."""

    reshape: bool = True
    rolls: bool = True  # Whether pods are replaced for being outdated.
    restarts: dict[str, str] = field(default_factory=dict)  # Reasons, by pod UID.
    wipes: frozenset[str] = frozenset()  # Claim UIDs.
    keeps_copies: bool = False
    primaries: dict[str, frozenset[str]] = field(default_factory=dict)  # By component.
    restarted: frozenset[str] = frozenset()  # Pod names.
    named: frozenset[str] = frozenset()  # If any pods are, other components are left alone.

    def concerns(self, component: Component) -> bool:
        return not self.named or component.name in self.primaries or any(map(component.has, self.named))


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
    members, outdated, config = {}, set(), newest_config(reports)
    addresses = {component.pod_at(address): address for address in hosts_in(config)}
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
        member = _member(name, {name: component.address(name)} | addresses, reports, primary, cluster.limits.lag)
        member = replace(
            member,
            uid=pod["metadata"]["uid"],
            claim=component.member(name).claim,
            ready=pods.is_ready(pod) and pods.server_runs(pod),
            unschedulable=pods.is_unschedulable(pod),
            cut_off=member.state is State.SILENT and bool(lost_node(objects, pod)),
        )
        if not is_terminating(pod):
            marked = bool(annotation(pod, meta.MAINTENANCE))
            member = replace(member, restart=reason, wipe=wipe, losing_claim=is_terminating(claim), marked=marked)
            member = replace(member, needs_maintenance=needs_maintenance(cluster, component, reports, member.name))
        members[name] = member
    for name in filter(is_external, reports):
        if name in addresses or component.external_at(name):
            member = _member(name, {name: name} | addresses, reports, primary, cluster.limits.lag)
            members[name] = replace(member, ready=member.serving)
    require_own_names(component, reports)
    holding = {pod: c for pod, c in claims.items() if not (is_terminating(c) or is_replaceable(c, cluster.name))}
    view = View(
        replicas={name: item["spec"]["replicas"] for name, item in statefulsets.items()},
        members=members,
        configs=_configs(component, config),
        horizons=horizons_in(component, config),
        misaddressed={
            pod: component.address(pod)
            for pod in component.configs
            if addresses.get(pod, component.address(pod)) != component.address(pod)
        },
        recorded_id=read_record(objects, cluster).set_id(component),
        claims={pod: annotation(claim, meta.SET_ID) for pod, claim in holding.items()},
        layout=component.layout,
        write_concern=reports[primary].write_concern if primary else None,
        settled=all(map(is_taken_in, live.values())),
    )
    # A killed run's canary is known by its outdated siblings.
    rolling = {Place.of(pod).statefulset for pod in outdated}
    canaries = {pod for pod in view.pods if Place.of(pod).statefulset in rolling and pod not in outdated}
    return _with_pdb(objects, cluster, component, replace(view, on_trial=request.restarted | canaries))


def goal_of(cluster: Cluster, component: Component, view: View, request: Request) -> Goal:
    if not request.reshape:
        configs = view.configs or component.configs
        among = request.primaries.get(component.name)
        return Goal(component.service, view.replicas, configs, None, False, among, seeds=component.seeds_elsewhere)
    write_concern = None
    if component is cluster.home and cluster.leads:
        # An arbiter would lower the implicit default to w: 1, so MongoDB wants it set first.
        arbiter = any(config.arbiter for other in cluster.replsets for config in other.configs.values())
        write_concern = cluster.default_write_concern or view.write_concern or (_MAJORITY if arbiter else None)
    replicas = {group.statefulset: group.size for group in component.groups}
    return Goal(
        component.service,
        replicas,
        component.configs | external_goal(component, view),
        write_concern,
        horizons=component.horizons,
        seeds=component.seeds_elsewhere,
        initiates=cluster.leads and not cluster.join,
        keeps_copies=request.keeps_copies,
    )


def next_step(component: Component, goal: Goal, view: View) -> Step | None:
    step = replset.next_step(goal, view) if component.is_replset else routers.next_step(goal, view)
    return step and replace(
        step,
        component=component.name,
        disturbs_backups=takes_away(step, view),
        disturbs_clients=disturbs_clients(step, view),
    )


def before_deferring(component: Component, view: View) -> Step | None:
    """A volume that must wait for the next window stays, so its member votes until then."""
    step = return_vote(view)
    return step and replace(step, component=component.name)


def plan_members(cluster: Cluster, component: Component, view: View, request: Request) -> list[Step]:
    if request.reshape:
        require_no_slip(component, view)
    stopped = view.recorded_id and not view.members
    if view.configs is None and component.seeds_elsewhere and (view.recorded_id or cluster.join or not cluster.leads):
        view = supposed(component, view)
    goal = goal_of(cluster, component, view, request)
    steps = forecast(lambda goal, seen: next_step(component, goal, seen), goal, view)
    # No member of a stopped set can say what its config is, and the forecast supposes that it is right.
    if goal.reshape and stopped and any(isinstance(step, Scale) for step in steps):
        text = f"correct the config of {goal.name}, if it turns out to differ"
        steps.append(Reconfigure(text, goal.configs, component=component.name))
    return steps


def _member(name: str, addresses: dict[str, str], reports: Reports, primary: str | None, most_lag: int) -> MemberState:
    """As MongoDB knows it."""
    report, address = reports.get(name, Report()), addresses[name]
    head = reports[primary] if primary else Report()
    hosts = voting_hosts(head)
    voters = [other for other, found in reports.items() if found.healthy_peers and addresses.get(other) in hosts]
    lag = head.applied - report.applied
    # A secondary picks no source while the set is idle; it then has everything, though.
    following = lag <= 0 or (bool(report.source) and lag <= most_lag)
    primary_as_heard = report.peers.get(addresses.get(primary or "", ""))
    unaware = primary_as_heard is not None and primary_as_heard.state is not State.PRIMARY
    just_started = min(report.uptime, head.uptime) < _SECONDS_TO_MEET

    def sees(observer: Report, peers: frozenset[str]) -> bool:
        return address in peers and not is_outdated_view(observer, address, report)

    return MemberState(
        name=name,
        state=State.SECONDARY if report.state is State.PRIMARY and name != primary else report.state,
        caught_up=report.state is State.ARBITER or following,
        seen_by_primary=sees(head, head.reachable_peers if report.state is State.SILENT else head.healthy_peers),
        seen_by_all=all(sees(reports[voter], reports[voter].reachable_peers) for voter in voters),
        seeks_primary=report.state is State.SECONDARY and unaware and just_started,
        set_id=report.set_id,
        in_maintenance=report.in_maintenance,
    )


def pod_of(component: Component, address: str) -> str:
    if not component.knows(address):
        raise Refusal(
            f"{component.service} has the member {address}, which is none of its pods. "
            "List it under the replset's external, with state: absent if it is to go."
        )
    return component.pod_at(address)


def _configs(component: Component, config: Json | None) -> dict[str, MemberConfig] | None:
    if config is None:
        return None
    return {pod_of(component, member["host"]): MemberConfig.of(member) for member in config["members"]}


def _with_pdb(objects: Objects, cluster: Cluster, component: Component, view: View) -> View:
    for step in ensure(objects, cluster.name, disruption_budget(cluster, component)):
        loosens = dig(step.live, "spec", "minAvailable", default=0) > step.wanted["spec"]["minAvailable"]
        return replace(view, pdb=step, pdb_loosens=loosens)
    return view
