"""Turns what the members module is asked to do into a request for the planners."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from itertools import product

from ...._base import values
from ...._base.data import Json, annotation, dig, is_terminating
from ...._base.errors import InputError, Refusal
from ...._model.cluster import Cluster, no_such_cluster
from ...._model.component import Component
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.nodes import require_stoppable
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, component_statefulsets
from ...._model.record import read_record
from ...._model.reports import Report, Reports, State, all_of, current_primary, newest_config
from ...._model.unfinished import WAY_BACK_OPEN, Adoption
from ...storage.plan.growth import require_deployed_storage
from ...storage.plan.moves import Move, due_claims
from .survey import Request


def retries(objects: Objects, cluster: Cluster, now: datetime | None = None) -> Request:
    """A pod that was failing before the run gets one fresh start: its cause may be gone, its back-off is not."""
    ours = objects.select("Pod", meta.owner_labels(cluster.name))
    failing = [pod for pod in ours if pods.is_failing(pod) and not pods.server_runs(pod)]
    failing += [pod for pod in ours if now and pods.is_between_crashes(pod, now)]
    return Request(restarts={pod["metadata"]["uid"]: "it keeps failing" for pod in failing})


def moving(request: Request, moves: Collection[Move], reports: dict[str, Reports]) -> Request:
    """Without a primary, a member that is to lose its volume could not even be restarted."""
    claims = due_claims(move for move in moves if current_primary(reports[move.component.name]))
    return replace(request, wipes=frozenset(claim["metadata"]["uid"] for claim in claims.values()), keeps_copies=True)


def restarting(objects: Objects, cluster: Cluster, reasons: dict[str, str]) -> Request:
    """For restarts that must reach every pod, which one in back-off would hold up."""
    return Request(reshape=False, rolls=False, restarts=retries(objects, cluster).restarts | reasons)


def request_for(
    objects: Objects, cluster: Cluster, components: list[Component], reports: dict[str, Reports], options: Json
) -> Request:
    """For any action but `converge`."""
    action = options["action"]
    if not any(component_statefulsets(objects, cluster, component) for component in components):
        raise no_such_cluster(cluster.name, cluster.namespace)
    named = values.words(values.text)(options["pods"] or [], "mongodb_members")
    request = Request(reshape=False, rolls=False, named=frozenset(named))
    if action == "restart":
        running = {
            name: pod
            for component in components
            for name, pod in component_pods(objects, cluster, component).items()
            if reports[component.name].get(name, Report()).state not in (State.EMPTY, State.REMOVED)
        }
        reasons = {
            pod["metadata"]["uid"]: options["reason"] for pod in _chosen(running, named, "member or router").values()
        }
        return replace(request, restarts=reasons)
    replsets = [component for component in components if component.is_replset]
    if action == "switchover":
        return replace(request, primaries=_primaries(cluster, replsets, reports, named))
    if read_record(objects, cluster).find(Adoption):
        raise Refusal(WAY_BACK_OPEN.format("A resync"))
    claims = {
        pod: claim
        for component in replsets
        for pod, claim in claims_of(objects, component).items()
        # An arbiter has nothing to copy, and a delayed member would lose its past. But any volume can be lost.
        if (config := component.configs.get(pod)) and (pod in named or not (config.arbiter or config.delay))
        if not _has_left(objects, component, reports[component.name], pod)
    }
    chosen = _chosen(claims, named, "member with a volume")
    everyone = all_of(reports)
    for pod in chosen:
        require_stoppable(objects, objects.get("Pod", pod))
    for group in (group for component in replsets for group in component.groups if chosen.keys() & set(group.pods)):
        require_deployed_storage(objects, cluster, group)

    def is_refilled(pod: str) -> bool:
        """By a resync that did not end, and so has yet to mark the new claim. That one goes on from where it is."""
        report = everyone.get(pod, Report())
        new = report.detail == "STARTUP2" or not annotation(chosen[pod], meta.SET_ID)
        return new and report.state is not State.SILENT and not is_terminating(chosen[pod])

    refilling = frozenset(filter(is_refilled, chosen))
    wipes = frozenset(claim["metadata"]["uid"] for pod, claim in chosen.items() if pod not in refilling)
    return replace(request, wipes=wipes, restarted=refilling)


def _has_left(objects: Objects, component: Component, reports: Reports, pod: str) -> bool:
    """Its claim outlasts a scale-down, of which this inventory may not know."""
    listed = [component.member_at(one["host"]) for one in dig(newest_config(reports), "members", default=[])]
    return bool(listed) and component.member(pod) not in listed and objects.get("Pod", pod) is None


def _chosen(candidates: Json, named: list[str], what: str) -> Json:
    for name in named:
        if name not in candidates:
            raise InputError(
                "mongodb_members", f"the cluster has no {what} '{name}'. {values.suggestion(name, candidates)}"
            )
    return {name: item for name, item in candidates.items() if not named or name in named}


def members_named(cluster: Cluster, component: Component, named: Collection[str]) -> list[str]:
    """With each site's name replaced by its members of this replica set."""
    sites = {site.host: [one.address for one in component.external if one.site == site.host] for site in cluster.sites}
    sites |= {cluster.site.host: list(component.configs)} if cluster.site else {}
    return [member for name in named for member in sites.get(name, [name])]


def _primaries(
    cluster: Cluster, replsets: list[Component], reports: dict[str, Reports], named: list[str]
) -> dict[str, frozenset[str]]:
    """With no names, every replica set moves its primary to any other member."""
    sites = [site.host for site in cluster.sites]
    if cluster.other_sites and not named:  # Or each site's run would move it once more.
        raise InputError("mongodb_members", f"name the site that is to have the primary: {' or '.join(sites)}.")
    electable = {
        pod: component.name for component in replsets for pod, config in component.configs.items() if config.priority
    }
    for component in replsets:
        listed = dig(newest_config(reports[component.name]), "members", default=[])
        others = (one["host"] for one in listed if one["priority"] and not component.member_at(one["host"]))
        electable |= dict.fromkeys(others, component.name)
    wanted = [name for name in named if name not in sites]
    _chosen(electable | dict.fromkeys(sites), wanted, "site or electable member" if sites else "electable member")
    for site, component in product(filter(sites.__contains__, named), replsets):
        if not (able := [name for name in members_named(cluster, component, [site]) if name in electable]):
            raise InputError("mongodb_members", f"no member of {component.name} in {site} can become primary.")
        wanted += able
    chosen, primaries = _chosen(electable, wanted, "electable member"), {}
    for component in replsets:
        if not named and list(chosen.values()).count(component.name) < 2:
            problem = f"{component.service} has no second member that can become primary."
            raise InputError("mongodb_members", problem + " Name members of the others." * (len(replsets) > 1))
        if candidates := frozenset(pod for pod, owner in chosen.items() if owner == component.name):
            primaries[component.name] = candidates if named else candidates - {current_primary(reports[component.name])}
    return primaries
