"""Judges a cluster: what is unhealthy, what has drifted, and what deserves a warning."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ...._base.data import Json, dig, label, name_of
from ...._base.errors import InputError, Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component, Part
from ...._model.history import read_history
from ...._model.kubernetes import meta
from ...._model.kubernetes.nodes import node_trouble, zone
from ...._model.kubernetes.pods import restarts
from ...._model.member import is_external
from ...._model.plan import Plan
from ...._model.reports import Observed, Report, all_of
from ...._model.steps import changes
from ...._model.windows import next_opening
from ...backups.plan.health import Standing, backup_health
from ...members.plan.steps import PinWriteConcern
from ...members.spec.votes import vote_warnings
from ...revisions.plan import live_deployments, unavailable
from ...tls.manifests.certificates import validity
from ...tls.plan.certificates import KeepFallback
from ...tls.plan.checks import refused_renewal
from .advice import advice
from .state import describe

DeployPlanner = Callable[[Cluster, Observed], Plan]
_LATEST_RUNS = 5


def unknown(name: str, namespace: str, state: str, problem: str) -> Json:
    """Every key that a status has."""
    return {
        "name": name,
        "namespace": namespace,
        "site": None,
        "context": None,
        "state": state,
        **dict.fromkeys(("healthy", "drifted", "sharded", "feature_compatibility_version")),
        **dict.fromkeys(
            ("certificate_days", "backups", "last_backup", "backup_windows", "last_drill", "deferred_until")
        ),
        **{key: [] for key in ("drift", "deferred", "warnings", "unchecked", "routers", "addons", "history")},
        "problems": [problem] if problem else [],
        "replsets": {},
    }


def judge(
    cluster: Cluster,
    observed: Observed,
    oplog_windows: dict[str, float],
    plan_deploy: DeployPlanner,
    standing: Standing | None = None,
) -> Json:
    objects, status = observed.objects, unknown(cluster.name, cluster.namespace, "", "")
    drift, deferred, warnings = _drift(cluster, observed, plan_deploy)
    backups, backup_problems = backup_health(objects, cluster, observed.now, standing)
    status |= {"sharded": cluster.sharded, "backups": cluster.backup is not None, **backups}
    status["history"] = read_history(objects, cluster.name, observed.now)[:_LATEST_RUNS]
    if not objects.owned("StatefulSet", cluster.name):
        status["problems"] = [] if cluster.paused else ["it is not deployed"]
    elif not cluster.paused:
        status |= _members(cluster, observed, oplog_windows)
    status["problems"] += backup_problems
    if not (observed.cannot_read_secrets or cluster.paused):
        status["problems"] += refused_renewal(objects, cluster, observed.now)
    state = (
        "unhealthy"
        if status["problems"]
        else "drifted"
        if drift
        else "deferred"
        if deferred
        else "paused"
        if cluster.paused
        else "ok"
    )
    return status | {
        "state": state,
        "healthy": not status["problems"],
        "drifted": bool(drift),
        "drift": drift,
        "deferred": deferred,
        "deferred_until": next_opening(cluster.limits.windows, observed.now).isoformat() if deferred else None,
        "warnings": [*vote_warnings(cluster), *warnings, *advice(objects, cluster, status)],
        "unchecked": _unchecked(cluster, observed),
    }


def alarm(status: Json, fail_on: Collection[str]) -> str:
    """What cannot be seen is not known to be well."""
    unseen = status["state"] == "invalid" or (status["state"] == "unreachable" and bool(fail_on))
    if unseen or ("unhealthy" in fail_on and status["problems"]):
        return f"{status['name']} is {status['state']}: {'; '.join(status['problems'])}"
    return (
        f"{status['name']} has drifted: {'; '.join(status['drift'])}" if "drift" in fail_on and status["drift"] else ""
    )


def _unchecked(cluster: Cluster, observed: Observed) -> list[str]:
    secrets = ["Secrets", "users and roles", *["backup storage"] * bool(cluster.backup)]
    unasked = not cluster.paused and bool(observed.unasked(cluster))
    return secrets * observed.cannot_read_secrets + ["settings on the primary"] * unasked


def _drift(cluster: Cluster, observed: Observed, plan_deploy: DeployPlanner) -> tuple[list[str], list[str], list[str]]:
    unasked = {component.name for component in observed.unasked(cluster)}  # What is only supposed is no drift.
    parts = frozenset(Part) - ({Part.USERS, Part.SHARDS, Part.VERSION} if unasked else set())
    if unasked and not observed.cannot_read_secrets:  # Without Secrets, a plan of backups asks MongoDB nothing.
        parts -= {Part.BACKUP}
    whole = replace(cluster, limits=replace(cluster.limits, only=parts))
    try:
        plan = plan_deploy(whole, replace(observed, retrying=False))
    except (InputError, Refusal) as error:
        return [f"deploy would refuse: {error}"], [], []
    supposed = [step for step in plan.steps if isinstance(step, PinWriteConcern) and step.component in unasked]
    drift = [step.text for step in changes(plan.steps) if not isinstance(step, KeepFallback) and step not in supposed]
    return drift, plan.deferred, [] if cluster.paused else plan.warnings


def _members(cluster: Cluster, observed: Observed, oplog_windows: dict[str, float]) -> Json:
    objects = observed.objects
    reports = {
        component.name: {
            pod: _without_strangers(component, report) for pod, report in observed.reports[component.name].items()
        }
        for component in cluster.components
    }
    state, problems = describe(objects, cluster, reports, observed.sharding), []
    for name, replset in state["replsets"].items():
        replset["oplog_window"] = oplog_windows.get(name)
        # One that the inventory has and the cluster has never had is drift.
        if (replset["members"] or replset["id"]) and not replset["primary"]:
            problems.append(f"{cluster.name}-{name} has no primary")
        for member in replset["members"]:
            report = observed.reports[name].get(member["name"])
            pod = None if is_external(member["name"]) else objects.get("Pod", member["name"])
            member["disk_used"] = round(report.disk_used * 100) if report and report.disk_used else None
            member |= {"node": dig(pod, "spec", "nodeName"), "zone": zone(objects, pod), "restarts": restarts(pod)}
            if member["problem"] or not member["ready"]:
                problems.append(f"{member['name']}: {member['problem'] or 'it is not ready'}")
    running = sum(
        dig(objects.get("StatefulSet", component.groups[0].statefulset), "spec", "replicas", default=0)
        for component in cluster.components_of(Part.MONGOS)
    )
    routers = [
        router | {"restarts": restarts(objects.get("Pod", router["name"]))}
        for router in state["routers"][: max(running, 1)]
    ]
    for name in (router["name"] for router in routers if not router["ready"]):
        trouble = node_trouble(objects, cluster.entrance.member(name), refillable=False)
        problems.append(f"{name}: {trouble or 'it is not ready'}")
    addons = {
        name_of(live): unavailable(live)
        for live in live_deployments(objects, cluster.name)
        if label(live, meta.PART_OF)
    }
    problems += [f"add-on {name}: {reason}" for name, reason in addons.items() if reason]
    served = [report.certificate for report in all_of(reports).values()]
    days = min(((validity(certificate)[1] - observed.now).days for certificate in served if certificate), default=None)
    return {
        "replsets": state["replsets"],
        "routers": routers,
        "feature_compatibility_version": state["feature_compatibility_version"],
        "certificate_days": days,
        "addons": [{"name": name, "available": not reason} for name, reason in addons.items()],
        "problems": problems + (["its certificate has expired"] if days is not None and days < 0 else []),
    }


def _without_strangers(component: Component, report: Report) -> Report:
    """A member that somebody added from elsewhere shows as drift."""
    known = [member for member in dig(report.config, "members", default=[]) if component.knows(member["host"])]
    return replace(report, config=report.config | {"members": known}) if report.config else report
