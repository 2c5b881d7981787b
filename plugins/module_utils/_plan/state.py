"""Describes a cluster from what is in its namespace alone, with no inventory."""

from __future__ import annotations

from dataclasses import replace

from .._data import Json, by_name, dig, label
from .._manifests import meta
from .._manifests.secrets import connection_string
from .._spec.accounts import STANDING_USERS
from .._spec.cluster import parse_cluster
from .._spec.group import build_group
from .._spec.model import CONFIG_REPLSET, Cluster, Kind, Part, Unit
from . import pods
from .claims import claims_of
from .nodes import node_trouble
from .objects import Objects
from .pods import unit_pods
from .record import read_record
from .reports import Report, Reports, leader
from .shards import Sharding
from .survey import Request, survey
from .view import View, statefulset_of


def discover(objects: Objects, name: str, namespace: str) -> Cluster | None:
    blank = parse_cluster({"name": name, "namespace": namespace})
    record, statefulsets = read_record(objects, blank).data, by_name(objects.owned("StatefulSet", name))
    parts = {CONFIG_REPLSET: Part.CONFIG_SERVER, "mongos": Part.MONGOS} if record.get("layout") == "sharded" else {}
    units = []
    for unit in sorted(key.removeprefix("port.") for key in record if key.startswith("port.")):
        service, part = f"{name}-{unit}", parts.get(unit, Part.REPLSETS)
        if live := statefulsets.get(service):
            size = {"size": live["spec"]["replicas"]}
            group = build_group(Kind(label(live, meta.COMPONENT)), service, "", {}, {}, size)
            domain = f"{service}.{namespace}.svc.{record['cluster-domain']}"
            units.append(Unit(unit, part, service, domain, int(record[f"port.{unit}"]), (group,)))
    if not units:
        return None
    units.sort(key=lambda unit: list(Part).index(unit.part))
    tls = replace(blank.tls, mode=record["tls-mode"], mounted=record["tls-secret"])
    tls = replace(tls, former_modes=(record.get("tls-mode-next", tls.mode),))
    return replace(blank, tls=tls, units=tuple(units))


def describe(objects: Objects, cluster: Cluster, reports: dict[str, Reports], sharding: Sharding | None) -> Json:
    replsets = {unit.name: _replset(objects, cluster, unit, reports[unit.name]) for unit in cluster.replsets}
    routers = [
        {"name": pod, "ready": pods.is_ready(objects.get("Pod", pod)) and pod in reports[unit.name]}
        for unit in cluster.units_of(Part.MONGOS)
        for pod in unit.groups[0].pods
    ]
    sharded = cluster.home.part is Part.CONFIG_SERVER
    shards = sorted(sharding.draining) if sharding else []
    home = reports[cluster.home.name].get(replsets[cluster.home.name]["primary"], Report())
    joined = not sharded or bool(routers and shards == [unit.name for unit in cluster.units_of(Part.REPLSETS)])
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


def _replset(objects: Objects, cluster: Cluster, unit: Unit, reports: Reports) -> Json:
    view = survey(objects, cluster, unit, reports, Request(), [])
    live, claims, primary = unit_pods(objects, cluster, unit), claims_of(objects, unit), leader(reports)
    members = []
    for name in sorted({*view.pods, *(view.seats or {})}):
        node, seat, report = view.node(name), (view.seats or {}).get(name), reports.get(name, Report())
        members.append(
            {
                "name": name,
                "kind": label(objects.get("StatefulSet", statefulset_of(name)), meta.COMPONENT),
                "state": str(node.state),
                "ready": node.ready,
                "votes": seat.votes if seat else 0,
                "priority": seat.priority if seat else 0,
                "lag": max(0, reports[primary].applied - report.applied) if primary and report.applied else None,
                "version": report.version or None,
                "capacity": dig(claims.get(name), "status", "capacity", "storage"),
                "outdated": bool(node.restart),
                "problem": None if node.serving else _problem(objects, view, name, live.get(name), report),
            }
        )
    healthy = primary is not None and all(member["ready"] and not member["problem"] for member in members)
    return {"id": view.recorded_id or None, "primary": primary, "healthy": healthy, "members": members}


def _problem(objects: Objects, view: View, name: str, pod: Json | None, report: Report) -> str:
    node = view.node(name)
    if node.cut_off and node.seen_by_primary:
        place = dig(pod, "spec", "nodeName")
        return f"its node {place} does not report to Kubernetes, but the primary still hears it. Mend the node."
    return node_trouble(objects, name, refillable=view.primary is not None) or pods.situation(pod) or report.detail
