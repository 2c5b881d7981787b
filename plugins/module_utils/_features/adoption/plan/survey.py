"""A running database, as replica sets and groups of ours."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...._base.data import Json, dig, label, name_of
from ...._base.errors import Refusal
from ...._model.component import Kind, Part
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import by_volume
from ...._model.kubernetes.objects import Objects, title
from ...._model.layout import DEFAULT_LAYOUT, Layout
from ...._model.reports import Reports, newest_config
from ...._model.spec import CONFIG_REPLSET, MANAGER_USER, STANDING_USERS
from ..spec import Source
from .sighting import Sighting

_SUFFIXES = (".{namespace}.svc", ".{namespace}", "")


@dataclass(frozen=True, repr=False)
class FoundGroup:
    kind: Kind
    workload: Json
    servers: Sequence[Sighting]
    members: Sequence[Json]  # Their entries in the set's config.

    @property
    def name(self) -> str:
        return name_of(self.workload)

    @property
    def template(self) -> Json:
        template: Json = self.workload["spec"]["template"]
        return template

    @property
    def has_data(self) -> bool:
        return self.kind not in (Kind.ARBITER, Kind.MONGOS)

    def claim_of(self, server: Sighting) -> str:
        volume = by_volume(server.pod).get(server.data_mount[0]) if server.data_mount else None
        return str(dig(volume, "persistentVolumeClaim", "claimName", default=""))


@dataclass(frozen=True, repr=False)
class FoundComponent:
    name: str
    part: Part
    groups: Sequence[FoundGroup]  # The main one first.

    @property
    def servers(self) -> list[Sighting]:
        return [server for group in self.groups for server in group.servers]

    @property
    def reports(self) -> Reports:
        return {server.name: server.report for server in self.servers}

    @property
    def leader(self) -> Sighting:
        """Its primary, if it has one."""
        return next((server for server in self.servers if server.accounts is not None), self.servers[0])


@dataclass(frozen=True, repr=False)
class Survey:
    source: Source
    namespace: str
    resource: Json | None  # An operator's.
    components: Sequence[FoundComponent]  # In the order in which they start.

    @property
    def groups(self) -> list[FoundGroup]:
        return [group for component in self.components for group in component.groups]

    @property
    def servers(self) -> list[Sighting]:
        return [server for component in self.components for server in component.servers]

    @property
    def replsets(self) -> list[FoundComponent]:
        return [component for component in self.components if component.part is not Part.MONGOS]

    @property
    def first(self) -> Sighting:
        """It stands for all in what they must share."""
        return self.servers[0]

    @property
    def is_standalone(self) -> bool:
        return not self.first.set_name

    @property
    def tops(self) -> list[Json]:
        """What a tool such as Helm made."""
        return [self.resource] if self.resource else [group.workload for group in self.groups]

    @property
    def host_suffix(self) -> str:
        """What follows POD.SERVICE in the first member's address."""
        group = self.groups[0]
        if not group.members:
            return f".{self.namespace}.svc.cluster.local"
        host: str = group.members[0]["host"].rpartition(":")[0]
        return host.removeprefix(f"{group.servers[0].name}.{group.workload['spec'].get('serviceName')}")

    @property
    def hostnames(self) -> list[str]:
        """The members', also the one that a standalone will have."""
        hosts = [member["host"].rpartition(":")[0] for group in self.groups for member in group.members]
        return hosts or [f"{self.groups[0].name}-0.{self.groups[0].name}-headless{self.host_suffix}"]

    @property
    def cluster_domain(self) -> str:
        return self.host_suffix.partition(f".{self.namespace}.svc.")[2] or "cluster.local"


def arrange(
    source: Source, namespace: str, resource: Json | None, found: Sequence[tuple[Json, list[Sighting]]]
) -> Survey:
    """`found` has each workload with its servers."""
    by_set: dict[str | None, list[tuple[Json, list[Sighting]]]] = {}
    for workload, servers in found:
        set_name = servers[0].set_name if servers[0].program == "mongod" else None
        by_set.setdefault(set_name, []).append((workload, servers))
    sharded = None in by_set or any(servers[0].setting("sharding.clusterRole") for _workload, servers in found)
    if sharded and source.kind != "percona":
        raise Refusal(
            f"{source} is sharded, and only Percona's sharded clusters can be taken in place. Restore a dump."
        )
    if not sharded and (len(by_set) > 1 or len(by_set.get("", ())) > 1):
        names = ", ".join(title(workload) for workload, _servers in found)
        raise Refusal(f"{source} runs more than one database: {names}. Name one, as statefulset/NAME.")
    components = [_component(source, set_name, own) for set_name, own in by_set.items()]
    components.sort(key=lambda component: (list(Part).index(component.part), component.name))
    return Survey(source, namespace, resource, components)


def _component(source: Source, set_name: str | None, found: list[tuple[Json, list[Sighting]]]) -> FoundComponent:
    workload, servers = found[0]
    if set_name is None:
        return FoundComponent("mongos", Part.MONGOS, [FoundGroup(Kind.MONGOS, workload, servers, ())])
    config = newest_config({server.name: server.report for _workload, own in found for server in own})
    entries = {member["host"].partition(".")[0]: member for member in dig(config, "members", default=[])}
    groups = []
    for own_workload, own in found:
        members = [entries[server.name] for server in own if server.name in entries]
        groups.append(FoundGroup(_kind(members), own_workload, own, members))
    groups.sort(key=lambda group: list(Kind).index(group.kind))
    if servers[0].setting("sharding.clusterRole") == "configsvr":
        return FoundComponent(CONFIG_REPLSET, Part.CONFIG_SERVER, groups)
    plain = set_name if re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", set_name) else "rs0"
    return FoundComponent(label(workload, meta.REPLSET) if source.kind == "percona" else plain, Part.REPLSETS, groups)


def _kind(members: list[Json]) -> Kind:
    marks = {Kind.ARBITER: ("arbiterOnly", True), Kind.HIDDEN: ("hidden", True), Kind.NONVOTING: ("votes", 0)}
    fitting = (kind for kind, (key, value) in marks.items() if members and all(one[key] == value for one in members))
    return next(fitting, Kind.DATA)


def layout_of(objects: Objects, survey: Survey, cluster: str) -> Layout:
    """But for the pods' labels, which depend on the rest."""
    main, (volume, folder) = survey.groups[0], survey.first.data_mount or ("", "")
    templated = volume in map(name_of, main.workload["spec"].get("volumeClaimTemplates", []))
    suffixes = {pattern.format(namespace=survey.namespace): pattern for pattern in _SUFFIXES}
    keyfile = objects.get("Secret", DEFAULT_LAYOUT.keyfile_secret.format(cluster=cluster))
    users = {key for component in survey.replsets for key in getattr(component.leader.accounts, "users", ())}
    routers = objects.get("Service", f"{survey.source.name}-mongos")
    return Layout(
        source=str(survey.source),
        **_names(survey),
        host_suffix=suffixes.get(survey.host_suffix, DEFAULT_LAYOUT.host_suffix),
        headless_routers=survey.source.kind != "percona" or dig(routers, "spec", "clusterIP") in (None, "None"),
        claim_template=volume,
        claims={} if templated else {f"{main.name}-0": main.claim_of(survey.first)},
        arbiter_claims=any(group.claim_of(group.servers[0]) for group in survey.groups if group.kind is Kind.ARBITER),
        data_folder=folder,
        keyfile_secret="{cluster}-mongodb-members"
        if keyfile and not meta.is_owned(keyfile, cluster)
        else DEFAULT_LAYOUT.keyfile_secret,
        user_prefix=f"{MANAGER_USER}-" if users & {f"admin.{name}" for name in STANDING_USERS} else "",
    )


def _names(survey: Survey) -> Json:
    main = survey.groups[0]
    if survey.source.kind == "percona":
        return {"service": f"{survey.source.name}-{{component}}"}
    service = f"{main.name}-headless" if survey.is_standalone else main.workload["spec"].get("serviceName", "")
    usual = {kind: pattern.format(service=main.name) for kind, pattern in DEFAULT_LAYOUT.statefulsets.items()}
    own = {group.name: group.workload["spec"].get("serviceName", "") for group in survey.groups[1:]}
    return {
        "service": service,
        "statefulsets": usual | {str(group.kind): group.name for group in survey.groups},
        "services": {name: other for name, other in own.items() if other != service},
    }
