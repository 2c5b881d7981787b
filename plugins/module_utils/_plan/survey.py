"""Turns Kubernetes objects and MongoDB's reports into the member planners' view and goal."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._data import Json, annotation, dig, is_terminating, name_of
from .._errors import Refusal
from .._manifests import meta
from .._manifests.budget import budget
from .._spec.model import Cluster, Seat, Unit
from . import pods, replset, routers
from .claims import claims_of
from .member_steps import unfold
from .nodes import lost_node
from .objects import Objects, ensure
from .pods import unit_pods, unit_statefulsets
from .record import read_record
from .reports import Report, Reports, is_outdated_view, leader, newest_config, voting_hosts
from .steps import Apply, Step
from .unbound import is_replaceable
from .view import HORIZON, Goal, Node, State, View, statefulset_of

MOST_LAG_SECONDS = 2
_MAJORITY = {"w": "majority", "wtimeout": 0}


@dataclass(frozen=True)
class Request:
    """What a run asks beyond the inventory. UIDs name what must go, so that nothing stays armed."""

    reshape: bool = True
    rolls: bool = True  # Whether pods are replaced for being outdated.
    restarts: dict[str, str] = field(default_factory=dict)  # Reasons, by pod UID.
    wipes: frozenset[str] = frozenset()  # Claim UIDs.
    primaries: dict[str, frozenset[str]] = field(default_factory=dict)  # By unit.
    restarted: frozenset[str] = frozenset()  # Pod names.
    named: frozenset[str] = frozenset()  # If any pods are, other units are left alone.

    def concerns(self, unit: Unit) -> bool:
        return not self.named or any(statefulset_of(pod) in unit.statefulsets for pod in self.named)


def survey(
    objects: Objects, cluster: Cluster, unit: Unit, reports: Reports, request: Request, pending: list[Apply]
) -> View:
    """`pending` are the StatefulSet steps that come first, in a plan that is not being carried out."""
    ours = [step for step in pending if step.wanted["kind"] == "StatefulSet"]
    ours = [step for step in ours if name_of(step.wanted) in unit.statefulsets]
    live = unit_statefulsets(objects, cluster, unit)
    statefulsets = {name_of(step.wanted): step.wanted for step in ours if step.live is None} | live
    templates = {
        name_of(step.wanted): step.wanted["spec"]["template"] for step in ours if step.new_pods or not step.live
    }
    claims, primary = claims_of(objects, unit), leader(reports)
    nodes, outdated = {}, set()
    for name, pod in unit_pods(objects, cluster, unit).items():
        owner, claim = statefulset_of(name), claims.get(name)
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
        node = _node(unit, name, pod, reports, primary)
        node = replace(node, cut_off=node.state is State.SILENT and bool(lost_node(objects, pod)))
        if not is_terminating(pod):
            node = replace(node, restart=reason, wipe=wipe, losing_claim=is_terminating(claim))
        nodes[name] = node
    holding = {pod: c for pod, c in claims.items() if not (is_terminating(c) or is_replaceable(c, cluster.name))}
    view = View(
        replicas={name: item["spec"]["replicas"] for name, item in statefulsets.items()},
        nodes=nodes,
        seats=_seats(unit, newest_config(reports)),
        horizons=horizons_in(newest_config(reports)),
        recorded_id=read_record(objects, cluster).set_id(unit),
        claims={pod: annotation(claim, meta.SET_ID) for pod, claim in holding.items()},
        write_concern=reports[primary].write_concern if primary else None,
        settled=all(
            dig(item, "status", "observedGeneration") == item["metadata"].get("generation") for item in live.values()
        ),
    )
    # A killed run's canary is known by its outdated siblings.
    rolling = {statefulset_of(pod) for pod in outdated}
    canaries = {pod for pod in view.pods if statefulset_of(pod) in rolling and pod not in outdated}
    return _with_budget(objects, cluster, unit, replace(view, on_trial=request.restarted | canaries))


def goal_of(cluster: Cluster, unit: Unit, view: View, request: Request) -> Goal:
    if not request.reshape:
        seats = view.seats or unit.seats
        return Goal(unit.service, view.replicas, seats, None, False, request.primaries.get(unit.name))
    write_concern = None
    if unit is cluster.home:
        # An arbiter would lower the implicit default to w: 1, so MongoDB wants it set first.
        arbiter = any(seat.arbiter for other in cluster.replsets for seat in other.seats.values())
        write_concern = cluster.default_write_concern or view.write_concern or (_MAJORITY if arbiter else None)
    replicas = {group.statefulset: group.size for group in unit.groups}
    return Goal(unit.service, replicas, unit.seats, write_concern, horizons=unit.horizons)


def next_step(unit: Unit, goal: Goal, view: View) -> Step | None:
    return replset.next_step(goal, view) if unit.is_replset else routers.next_step(goal, view)


def plan_members(cluster: Cluster, unit: Unit, view: View, request: Request) -> list[Step]:
    return unfold(lambda goal, seen: next_step(unit, goal, seen), goal_of(cluster, unit, view, request), view)


def _node(unit: Unit, name: str, pod: Json, reports: Reports, primary: str | None) -> Node:
    report = reports.get(name, Report())
    head = reports[primary] if primary else Report()
    hosts = voting_hosts(head)
    voters = [other for other, found in reports.items() if found.healthy_peers and unit.address(other) in hosts]
    lag = head.applied - report.applied
    # A secondary picks no source while the set is idle; it then has everything, though.
    following = lag <= 0 or (bool(report.source) and lag <= MOST_LAG_SECONDS)

    def sees(observer: Report, peers: frozenset[str]) -> bool:
        return unit.address(name) in peers and not is_outdated_view(observer, unit.address(name), report)

    return Node(
        name=name,
        uid=pod["metadata"]["uid"],
        state=State.SECONDARY if report.state is State.PRIMARY and name != primary else report.state,
        ready=pods.is_ready(pod) and pods.server_runs(pod),
        caught_up=report.state is State.ARBITER or following,
        seen_by_primary=sees(head, head.reachable_peers if report.state is State.SILENT else head.healthy_peers),
        seen_by_all=all(sees(reports[voter], reports[voter].reachable_peers) for voter in voters),
        unschedulable=pods.is_unschedulable(pod),
        set_id=report.set_id,
    )


def is_member(unit: Unit, address: str) -> bool:
    pod = address.partition(".")[0]
    return unit.address(pod) == address and statefulset_of(pod) in unit.statefulsets


def pod_of(unit: Unit, address: str) -> str:
    if not is_member(unit, address):
        raise Refusal(
            f"{unit.service} has the member {address}, which is none of its pods. "
            "Remove it from the replica set config, or finish what it was added for."
        )
    return address.partition(".")[0]


def horizons_in(config: Json | None) -> dict[str, str]:
    members = dig(config, "members", default=[])
    return {item["host"].partition(".")[0]: found for item in members if (found := dig(item, "horizons", HORIZON))}


def _seats(unit: Unit, config: Json | None) -> dict[str, Seat] | None:
    if config is None:
        return None
    return {
        pod_of(unit, member["host"]): Seat(
            votes=int(member["votes"]),
            priority=member["priority"],
            hidden=member["hidden"],
            arbiter=member["arbiterOnly"],
            tags=member["tags"],
            delay=member.get("secondaryDelaySecs", 0),
        )
        for member in config["members"]
    }


def _with_budget(objects: Objects, cluster: Cluster, unit: Unit, view: View) -> View:
    for step in ensure(objects, cluster.name, budget(cluster, unit)):
        loosens = dig(step.live, "spec", "minAvailable", default=0) > step.wanted["spec"]["minAvailable"]
        return replace(view, budget=step, budget_loosens=loosens)
    return view
