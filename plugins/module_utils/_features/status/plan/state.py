"""Describes a cluster from what is in its namespace alone, with no inventory."""

from __future__ import annotations

from ...._base.data import Json, dig, label
from ...._model.cluster import Cluster
from ...._model.component import Component, Kind, Part
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.nodes import node_trouble
from ...._model.kubernetes.objects import Objects
from ...._model.member import Member, MemberConfig, Place, is_external
from ...._model.reports import Report, Reports, Sharding, State, current_primary
from ...._model.spec import STANDING_USERS
from ...accounts.manifests import connection_string
from ...members.plan.survey import Request, survey
from ...members.plan.trouble import too_stale
from ...members.plan.view import View


def describe(objects: Objects, cluster: Cluster, reports: dict[str, Reports], sharding: Sharding | None) -> Json:
    replsets = {
        component.name: _replset(objects, cluster, component, reports[component.name]) for component in cluster.replsets
    }
    routers = [
        {"name": pod, "ready": pods.is_ready(objects.get("Pod", pod)) and pod in reports[component.name]}
        for component in cluster.components_of(Part.MONGOS)
        for pod in component.groups[0].pods
    ]
    sharded = cluster.home.part is Part.CONFIG_SERVER
    shards = sorted(sharding.draining) if sharding else []
    home = reports[cluster.home.name].get(replsets[cluster.home.name]["primary"], Report())
    joined = not sharded or bool(routers and shards == [component.name for component in cluster.shards])
    return {
        "sharded": sharded,
        "healthy": joined and all(item["healthy"] for item in replsets.values()) and all(r["ready"] for r in routers),
        "replsets": replsets,
        "routers": routers,
        "shards": shards,
        "feature_compatibility_version": home.compatibility.get("version"),
        "connection_string": connection_string(cluster),
        "connection_secrets": {user: cluster.connection_secret(user) for user in STANDING_USERS},
    }


def _replset(objects: Objects, cluster: Cluster, component: Component, reports: Reports) -> Json:
    view = survey(objects, cluster, component, reports, Request(), [])
    claims, primary = claims_of(objects, component), current_primary(reports)
    members = []
    for name in sorted({*view.pods, *(view.configs or {})}, key=lambda name: (is_external(name), name)):
        member, config, report = view.member(name), (view.configs or {}).get(name), reports.get(name, Report())
        delay = config.delay if config else 0
        lag = max(0, reports[primary].applied - report.applied - delay) if primary and report.applied else None
        members.append(
            {
                "name": name,
                "kind": _kind(objects, name, config),
                "site": _site(cluster, component, name, config),
                "state": str(member.state),
                "ready": member.ready,
                "votes": config.votes if config else 0,
                "priority": config.priority if config else 0,
                "lag": lag,
                "delay": delay,
                "version": report.version or None,
                "capacity": dig(claims.get(name), "status", "capacity", "storage"),
                "outdated": bool(member.restart),
                "problem": None if member.serving else _problem(objects, cluster, view, component.member(name), report),
            }
        )
    healthy = primary is not None and all(member["ready"] and not member["problem"] for member in members)
    return {"id": view.recorded_id or None, "primary": primary, "healthy": healthy, "members": members}


def _kind(objects: Objects, name: str, config: MemberConfig | None) -> str:
    if is_external(name):
        return Kind.ARBITER.value if config and config.arbiter else "external"
    return label(objects.get("StatefulSet", Place.of(name).statefulset), meta.COMPONENT)


def _site(cluster: Cluster, component: Component, name: str, config: MemberConfig | None) -> str | None:
    if not is_external(name):
        return (cluster.site.host if cluster.site else "here") if component.spans else None
    declared = component.external_at(name)
    return (declared and declared.site) or (config and config.tags.get("site")) or "elsewhere"


def _problem(objects: Objects, cluster: Cluster, view: View, member: Member, report: Report) -> str:
    if report.too_stale:
        return f"it is {too_stale(cluster.name, [member.pod])}"
    if is_external(member.pod):
        return report.detail or "it does not answer"
    state, pod = view.member(member.pod), objects.get("Pod", member.pod)
    if state.cut_off and state.seen_by_primary:
        node = dig(pod, "spec", "nodeName")
        return f"its node {node} does not report to Kubernetes, but the primary still hears it. Mend the node."
    trouble = node_trouble(objects, member, refillable=view.primary is not None) or pods.situation(pod)
    said = ", ".join(filter(None, (report.detail, report.progress)))
    return trouble or (pods.relapse(pod) if report.state is State.SILENT else "") or said
