"""Plans bringing a replica set that has lost its majority back on the members that are left."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import filterfalse

from ...._base import values
from ...._base.data import Json, annotation, dig, name_of, utc_time
from ...._base.errors import InputError, Refusal, Transient
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import is_ready, situation
from ...._model.member import MemberConfig, is_external, majority
from ...._model.record import Record, read_record
from ...._model.reports import Report, Reports, State
from ...._model.sites import Site
from ...._model.steps import Step
from ...._model.unfinished import MajorityRecovery
from ...members.plan.maintenance import leftover_maintenance
from ...members.plan.requests import members_named
from ...members.plan.survey import Request, survey
from .heartbeats import listed_as_healthy


@dataclass(frozen=True)
class Recovery:
    component: Component
    successor: str  # The survivor with the last write.
    configs: dict[str, MemberConfig]
    lost: tuple[str, ...]
    guessed: bool  # No survivors were named, and a member that does not answer may still hold data.
    last_write: float = 0
    abandoned: tuple[str, ...] = ()  # External members, which cannot be fenced.


def describe_members(objects: Objects, component: Component, reports: Reports) -> list[Json]:
    return [
        {
            "name": pod,
            "last_write": utc_time(int(report.applied)) if _holds_data(report) else None,
            "problem": None if _holds_data(report) else _problem(objects, pod, report),
        }
        for pod in sorted({*component.configs, *reports})
        for report in [reports.get(pod, Report())]
    ]


def _problem(objects: Objects, name: str, report: Report) -> str:
    return ("" if is_external(name) else situation(objects.get("Pod", name))) or report.detail


def _holds_data(report: Report) -> bool:
    return report.applied > 0 and report.state in (State.SECONDARY, State.PRIMARY)


def plan_return(objects: Objects, cluster: Cluster, component: Component, reports: Reports) -> list[Step]:
    """It comes first: a member that a killed run left in maintenance has its data, and may be all that is missing."""
    step = leftover_maintenance(survey(objects, cluster, component, reports, Request(), []))
    return [replace(step, component=component.name)] if step else []


def as_returned(objects: Objects, reports: Reports) -> Reports:
    """What they would report after `plan_return`, which check mode does not carry out."""
    return {
        pod: replace(report, state=State.SECONDARY, in_maintenance=False)
        if report.in_maintenance and annotation(objects.get("Pod", pod), meta.MAINTENANCE)
        else report
        for pod, report in reports.items()
    }


def plan_recovery(
    objects: Objects, cluster: Cluster, component: Component, reports: Reports, named: Collection[str]
) -> Recovery:
    """For a set with no primary."""
    configs = survey(objects, cluster, component, reports, Request(), []).configs or {}
    able = [pod for pod in configs if _holds_data(reports.get(pod, Report()))]
    sites = [name for name in named if name in (site.host for site in cluster.sites)]
    chosen = [pod for pod in named if component.has(pod) or pod in configs]
    of_sites = [pod for pod in members_named(cluster, component, sites) if pod in configs and pod not in chosen]
    chosen += [pod for pod in of_sites if pod in able]
    if resting := [pod for pod in chosen + of_sites or configs if reports.get(pod, Report()).in_maintenance]:
        raise Refusal(
            f"{resting[0]} has its data, but cannot become primary while it is in maintenance mode. "
            "Run db.adminCommand({replSetMaintenance: false}) on it, and run again."
        )
    for pod in chosen:
        if pod not in able:
            raise InputError("mongodb_members", f"{pod} does not answer as a member with data, so it is no survivor.")
    if not able:
        raise Refusal(f"No member of {component.service} answers with data. Bring one back, or restore a backup.")
    _check_majority_is_lost(component, configs, reports, unfinished_recovery(read_record(objects, cluster), component))
    _require_answers([pod for pod in of_sites if not configs[pod].arbiter], component, reports)
    survivors = sorted(chosen or able, key=lambda pod: (-reports[pod].applied, pod))
    claims = claims_of(objects, component)
    arbiters = {pod for pod, config in (component.configs | configs).items() if config.arbiter}
    left_out = sorted({*configs, *claims} - {*survivors} - arbiters)
    lost, abandoned = tuple(filterfalse(is_external, left_out)), tuple(filter(is_external, left_out))
    held = [
        pod
        for pod in lost
        if annotation(claims.get(pod), meta.SET_ID) and dig(claims[pod], "status", "phase") != "Lost"
    ]
    successor = survivors[0]
    kept = {pod: configs[pod] for pod in survivors}
    kept[successor] = replace(
        configs[successor],
        votes=1,
        priority=max(1, *(config.priority for config in kept.values())),
        hidden=False,
        delay=0,
    )
    guessed = not chosen and bool(held or abandoned)
    return Recovery(component, successor, kept, lost, guessed, reports[successor].applied, abandoned)


def _require_answers(pods: list[str], component: Component, reports: Reports) -> None:
    """Of a surviving site's members. One missed answer must not get a live one fenced."""
    alive = listed_as_healthy(component, reports)
    if silent := [pod for pod in pods if pod in alive and reports.get(pod, Report()).state is State.SILENT]:
        raise Refusal(
            f"{silent[0]} does not answer, but the others still hear it, and it may hold the last writes. "
            "Run again. To give it up, name each survivor in mongodb_members instead of their site."
        )


def _check_majority_is_lost(
    component: Component, configs: dict[str, MemberConfig], reports: Reports, begun: MajorityRecovery | None
) -> None:
    heard = listed_as_healthy(component, reports)
    voters = [pod for pod, config in configs.items() if config.votes]
    alive = [pod for pod in voters if pod in heard]
    if len(alive) >= majority(len(voters)) and any(configs[pod].priority for pod in alive):
        if begun:  # It ends once they have a primary.
            raise Transient(f"{component.service} has a majority again, and no primary yet")
        raise Refusal(
            f"{component.service} still has a majority ({', '.join(alive)}), so nothing is forced. "
            "It should elect a primary by itself. If it does not, see what its members say with cluster_info."
        )


def check_names(cluster: Cluster, named: Collection[str]) -> None:
    for pod in named:
        sites = [site.host for site in cluster.sites]
        if not (pod in sites or any(one.has(pod) or (is_external(pod) and one.spans) for one in cluster.replsets)):
            hint = values.suggestion(pod, [*sites, *(name for one in cluster.replsets for name in one.configs)])
            raise InputError("mongodb_members", f"the cluster has no member '{pod}'. {hint}")


def require_named(recoveries: list[Recovery]) -> None:
    if any(recovery.guessed for recovery in recoveries):
        answering = ",".join(pod for recovery in recoveries for pod in recovery.configs)
        raise InputError(
            "mongodb_members",
            "members that do not answer still have their volumes, and may only be restarting. "
            f"If they are lost, name the survivors: mongodb_members={answering}",
        )


def abandoned_pods(site: Site, recoveries: list[Recovery]) -> set[str]:
    externals = (one.component.external_at(address) for one in recoveries for address in one.abandoned)
    return {external.pod for external in externals if external and external.site == site.host}


def require_stopped(site: Site, abandoned: Collection[str], its_pods: list[Json]) -> None:
    if running := sorted(name_of(pod) for pod in its_pods if is_ready(pod) and name_of(pod) in abandoned):
        raise Refusal(
            f"The site {site.host} is cut off, but not lost: it runs {', '.join(running)}, and may be taking writes. "
            "Mend the network. To give that site up, first deploy it with mongodb_paused and mongodb_allow_unsafe."
        )


def unfinished_recovery(record: Record, component: Component) -> MajorityRecovery | None:
    begun = (one for one in record.unfinished if isinstance(one, MajorityRecovery))
    return next((one for one in begun if one.replset == component.name), None)
