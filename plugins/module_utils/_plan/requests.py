"""Turns what the members module is asked to do into a request for the planners."""

from __future__ import annotations

from dataclasses import replace

from .._data import Json
from .._errors import InputError
from .._manifests import meta
from .._spec import values
from .._spec.model import Cluster, Unit
from . import pods
from .claims import claims_of
from .nodes import require_stoppable
from .objects import Objects
from .pods import unit_pods, unit_statefulsets
from .reports import Report, Reports, leader
from .survey import Request
from .view import State


def retries(objects: Objects, cluster: Cluster) -> Request:
    """A pod that was failing before the run gets one fresh start: its cause may be gone, its back-off is not."""
    ours = objects.select("Pod", meta.owner_labels(cluster.name))
    failing = [pod for pod in ours if pods.is_failing(pod) and not pods.server_runs(pod)]
    return Request(restarts={pod["metadata"]["uid"]: "it keeps failing" for pod in failing})


def restarting(objects: Objects, cluster: Cluster, reasons: dict[str, str]) -> Request:
    """For restarts that must reach every pod, which one in back-off would hold up."""
    return Request(reshape=False, rolls=False, restarts=retries(objects, cluster).restarts | reasons)


def request_for(
    objects: Objects, cluster: Cluster, units: list[Unit], reports: dict[str, Reports], options: Json
) -> Request:
    action = options["action"]
    if action == "converge":
        return retries(objects, cluster)
    if not any(unit_statefulsets(objects, cluster, unit) for unit in units):
        raise InputError("mongodb_name", f"there is no cluster {cluster.name} in namespace {cluster.namespace}.")
    named = values.words(values.text)(options["pods"] or [], "mongodb_members")
    request = Request(reshape=False, rolls=False, named=frozenset(named))
    if action == "restart":
        running = {
            name: pod
            for unit in units
            for name, pod in unit_pods(objects, cluster, unit).items()
            if reports[unit.name].get(name, Report()).state not in (State.EMPTY, State.REMOVED)
        }
        reasons = {
            pod["metadata"]["uid"]: options["reason"] for pod in _chosen(running, named, "member or router").values()
        }
        return replace(request, restarts=reasons)
    replsets = [unit for unit in units if unit.is_replset]
    if action == "switchover":
        return replace(request, primaries=_primaries(replsets, reports, named))
    values.require_confirmation(options["confirm"], cluster.name, "a resync deletes volumes.")
    claims = {
        pod: claim
        for unit in replsets
        for pod, claim in claims_of(objects, unit).items()
        # An arbiter has nothing to copy, but its volume can be lost with a node too.
        if pod in unit.seats and (pod in named or not unit.seats[pod].arbiter)
    }
    chosen = _chosen(claims, named, "member with a volume")
    for pod in chosen:
        require_stoppable(objects, objects.get("Pod", pod))
    return replace(request, wipes=frozenset(claim["metadata"]["uid"] for claim in chosen.values()))


def _chosen(candidates: Json, named: list[str], what: str) -> Json:
    for name in named:
        if name not in candidates:
            raise InputError(
                "mongodb_members", f"the cluster has no {what} '{name}'. {values.suggestion(name, candidates)}"
            )
    return {name: item for name, item in candidates.items() if not named or name in named}


def _primaries(replsets: list[Unit], reports: dict[str, Reports], named: list[str]) -> dict[str, frozenset[str]]:
    """With no names, every replica set moves its primary to any other member."""
    electable = {pod: unit.name for unit in replsets for pod, seat in unit.seats.items() if seat.priority}
    chosen, primaries = _chosen(electable, named, "electable member"), {}
    for unit in replsets:
        if candidates := frozenset(pod for pod, owner in chosen.items() if owner == unit.name):
            primaries[unit.name] = candidates if named else candidates - {leader(reports[unit.name])}
    return primaries
