"""A cluster as its namespace alone describes it, with no inventory."""

from __future__ import annotations

from dataclasses import replace

from ..._base.data import by_name
from ..._features.members.spec.group import build_group
from ..._model.cluster import Cluster
from ..._model.component import Component, Kind, Part
from ..._model.kubernetes.objects import Objects
from ..._model.record import read_record
from ..._model.spec import CONFIG_REPLSET
from ..._model.unfinished import TlsMove
from ..spec.cluster import parse_cluster


def live_cluster(objects: Objects, name: str, namespace: str) -> Cluster | None:
    blank = parse_cluster({"name": name, "namespace": namespace})
    record, statefulsets = read_record(objects, blank), by_name(objects.owned("StatefulSet", name))
    parts = {CONFIG_REPLSET: Part.CONFIG_SERVER, "mongos": Part.MONGOS} if record.topology == "sharded" else {}
    layout, components = record.layout, []
    for component, port in sorted(record.ports.items()):
        service, part = layout.service_name(name, component), parts.get(component, Part.REPLSETS)
        kind = Kind.MONGOS if part is Part.MONGOS else Kind.DATA
        if live := statefulsets.get(layout.statefulset_name(service, kind)):
            group = build_group(kind, service, layout, "", {}, {}, {"size": live["spec"]["replicas"]})
            domain = layout.domain(service, namespace, record.cluster_domain)
            set_name = record.set_names.get(component, "")
            one = Component(component, part, service, domain, port, (group,), False, layout, set_name)
            components.append(
                replace(one, admits_others=record.spans and one.is_replset, once_advertised=record.advertised)
            )
    if not components:
        return None
    components.sort(key=lambda component: list(Part).index(component.part))
    moving = (move.phase,) if (move := record.find(TlsMove)) else ()
    found = replace(blank, tls=replace(blank.tls, mode=record.tls_mode), components=tuple(components))
    return found.having(layout=layout, tls_secret=record.tls_secret, former_tls_modes=moving)
