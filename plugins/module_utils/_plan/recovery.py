"""Plans bringing a replica set that has lost its majority back on the members that are left."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from .._data import Json, annotation, dig
from .._errors import InputError, Refusal
from .._manifests import meta
from .._manifests.pod import fenced_pods
from .._spec import values
from .._spec.checks import majority
from .._spec.model import Cluster, Seat, Unit
from .catalog import spelt
from .claims import claims_of
from .objects import Objects
from .pods import situation
from .reports import Report, Reports
from .survey import Request, survey
from .view import State, statefulset_of


@dataclass(frozen=True)
class Recovery:
    unit: Unit
    heir: str  # The survivor with the last write.
    seats: dict[str, Seat]
    lost: tuple[str, ...]
    guessed: bool  # No survivors were named, and a member that does not answer may still hold data.


def describe_members(objects: Objects, unit: Unit, reports: Reports) -> list[Json]:
    return [
        {
            "name": pod,
            "last_write": spelt(int(report.applied)) if _holds_data(report) else None,
            "problem": None if _holds_data(report) else situation(objects.get("Pod", pod)) or report.detail,
        }
        for pod in sorted({*unit.seats, *reports})
        for report in [reports.get(pod, Report())]
    ]


def _holds_data(report: Report) -> bool:
    return report.applied > 0 and report.state in (State.SECONDARY, State.PRIMARY)


def plan_recovery(objects: Objects, cluster: Cluster, unit: Unit, reports: Reports, named: Collection[str]) -> Recovery:
    """For a set with no primary."""
    seats = survey(objects, cluster, unit, reports, Request(), []).seats or {}
    able = [pod for pod in seats if _holds_data(reports.get(pod, Report()))]
    chosen = [pod for pod in named if statefulset_of(pod) in unit.statefulsets]
    for pod in chosen:
        if pod not in able:
            raise InputError("mongodb_members", f"{pod} does not answer as a member with data, so it is no survivor.")
    if not able:
        raise Refusal(f"No member of {unit.service} answers with data. Bring one back, or restore a backup.")
    _check_majority_is_lost(unit, seats, reports)
    survivors = sorted(chosen or able, key=lambda pod: (-reports[pod].applied, pod))
    claims = claims_of(objects, unit)
    arbiters = {pod for pod, seat in (unit.seats | seats).items() if seat.arbiter}
    lost = tuple(sorted({*seats, *claims} - {*survivors} - arbiters))
    held = [
        pod
        for pod in lost
        if annotation(claims.get(pod), meta.SET_ID) and dig(claims[pod], "status", "phase") != "Lost"
    ]
    heir = survivors[0]
    kept = {pod: seats[pod] for pod in survivors}
    kept[heir] = replace(
        seats[heir], votes=1, priority=max(1, *(seat.priority for seat in kept.values())), hidden=False, delay=0
    )
    return Recovery(unit, heir, kept, lost, guessed=not chosen and bool(held))


def _check_majority_is_lost(unit: Unit, seats: dict[str, Seat], reports: Reports) -> None:
    heard = {peer.partition(".")[0] for report in reports.values() for peer in report.healthy_peers}
    voters = [pod for pod, seat in seats.items() if seat.votes]
    alive = [pod for pod in voters if pod in heard]
    if len(alive) >= majority(len(voters)) and any(seats[pod].priority for pod in alive):
        raise Refusal(
            f"{unit.service} still has a majority ({', '.join(alive)}), so nothing is forced. "
            "It should elect a primary by itself. If it does not, see what its members say with cluster_info."
        )


def check_names(cluster: Cluster, named: Collection[str]) -> None:
    for pod in named:
        if not any(statefulset_of(pod) in unit.statefulsets for unit in cluster.replsets):
            hint = values.suggestion(pod, [name for unit in cluster.replsets for name in unit.seats])
            raise InputError("mongodb_members", f"the cluster has no member '{pod}'. {hint}")


def require_named(recoveries: list[Recovery]) -> None:
    if any(recovery.guessed for recovery in recoveries):
        answering = ",".join(pod for recovery in recoveries for pod in recovery.seats)
        raise InputError(
            "mongodb_members",
            "members that do not answer still have their volumes, and may only be restarting. "
            f"If they are lost, name the survivors: mongodb_members={answering}",
        )


def was_forced(unit: Unit, primary: Report) -> bool:
    """Whether the set's config is rid of the fenced members. If not, they came back first, and their data counts."""
    seated = {member["host"] for member in dig(primary.config, "members", default=[])}
    return seated.isdisjoint(map(unit.address, fenced_pods(unit.fence)))
