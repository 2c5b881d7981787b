"""A cluster's servers: its components, their groups of pods, and the addresses of their members."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from .._base.data import Json
from .layout import DEFAULT_LAYOUT, Layout
from .member import External, Member, MemberConfig, Place, is_external


class Kind(StrEnum):
    DATA = "mongod"
    HIDDEN = "hidden"
    NONVOTING = "nonvoting"
    ARBITER = "arbiter"
    MONGOS = "mongos"


class Part(StrEnum):
    """What a run can be limited to."""

    CONFIG_SERVER = "config_server"
    REPLSETS = "replsets"
    MONGOS = "mongos"
    SHARDS = "shards"
    USERS = "users"
    STORAGE = "storage"
    VERSION = "version"
    BACKUP = "backup"
    MONITORING = "monitoring"
    ADDONS = "addons"


SUBGROUPS = (Kind.HIDDEN, Kind.NONVOTING, Kind.ARBITER)
# In the order in which they start and roll.
WORKLOAD_PARTS = (Part.CONFIG_SERVER, Part.REPLSETS, Part.MONGOS)


@dataclass(frozen=True)
class Hook:
    """At most one of `script` and `reference` is set."""

    name: str
    script: str = ""
    reference: str = ""
    timeout: int = 300
    labels: dict[str, str] = field(default_factory=dict)
    path: str = ""


@dataclass(frozen=True)
class Autoscale:
    threshold: int
    step: str
    max: str


@dataclass(frozen=True)
class Storage:
    size: str
    storage_class: str | None
    autoscale: Autoscale | None


@dataclass(frozen=True)
class Exposure:
    """One Service that leads to a member, or to the routers."""

    service: str
    pod: str | None
    options: Json
    node_port: int | None
    address: str  # HOST:PORT, as clients outside dial it. Empty if the inventory does not say.
    advertised: bool = False  # The address is the member's own in the replica set config.


@dataclass(frozen=True)
class Group:
    """The pods of one StatefulSet."""

    kind: Kind
    path: str
    statefulset: str
    size: int
    configs: tuple[MemberConfig, ...]
    storage: Storage | None
    hook: Hook
    configuration: Json
    quiesce_period: int
    pod: Json
    exposures: tuple[Exposure, ...] = ()

    @property
    def pods(self) -> list[str]:
        return [f"{self.statefulset}-{ordinal}" for ordinal in range(self.size)]

    @property
    def is_delayed(self) -> bool:
        return any(config.delay for config in self.configs)

    @property
    def container(self) -> str:
        return "mongos" if self.kind is Kind.MONGOS else "mongod"


@dataclass(frozen=True)
class Component:
    """The groups behind one headless Service: a replica set, or the routers."""

    name: str
    part: Part
    service: str
    domain: str
    port: int
    groups: tuple[Group, ...]
    absent: bool = False
    layout: Layout = DEFAULT_LAYOUT
    given_set_name: str = ""
    external: tuple[External, ...] = ()
    join_seeds: tuple[str, ...] = ()
    once_advertised: dict[str, str] = field(default_factory=dict)  # Pods by address, from the record.
    admits_others: bool = False  # Whether its set may have members that the inventory does not name.

    @property
    def spans(self) -> bool:
        """Whether its set may have members that are not our pods."""
        return self.admits_others or bool(self.external)

    def knows(self, address: str) -> bool:
        """Another site may have a member that it is about to remove, or to give another address."""
        has_sites = any(one.site for one in self.external)
        return self.admits_others or has_sites or bool(self.member_at(address) or self.external_at(address))

    @property
    def seeds_elsewhere(self) -> tuple[str, ...]:
        named = dict.fromkeys([*self.join_seeds, *(one.address for one in self.external)])
        return tuple(address for address in named if not ((one := self.external_at(address)) and one.absent))

    def external_at(self, address: str) -> External | None:
        return next((one for one in self.external if one.address == address), None)

    @property
    def set_name(self) -> str:
        """As MongoDB knows it."""
        return self.given_set_name or self.name

    @property
    def is_replset(self) -> bool:
        return self.part is not Part.MONGOS

    @property
    def configs(self) -> dict[str, MemberConfig]:
        return {pod: config for group in self.groups for pod, config in zip(group.pods, group.configs, strict=False)}

    @property
    def delayed(self) -> list[str]:
        return [pod for group in self.groups if group.is_delayed for pod in group.pods]

    @property
    def statefulsets(self) -> list[str]:
        """Every StatefulSet that this component could have, asked for or not."""
        kinds = [Kind.DATA, *SUBGROUPS] if self.is_replset else [Kind.MONGOS]
        return [self.layout.statefulset_name(self.service, kind) for kind in kinds]

    def has(self, pod: str) -> bool:
        return Place.of(pod).statefulset in self.statefulsets

    def member(self, pod: str) -> Member:
        return Member(self.address(pod), pod, Place.of(pod), self.layout.claim_name(pod))

    def member_at(self, address: str) -> Member | None:
        """None for an address that is none of our pods'."""
        pod = address.partition(".")[0]
        if self.has(pod) and address == f"{self.hostname(pod)}:{self.port}":
            return self.member(pod)
        pods = {at: pod for at, pod in self.once_advertised.items() if self.has(pod) and not self.external_at(at)}
        pods |= {one.address: one.pod for one in self.exposures if one.pod and one.address}
        return self.member(pods[address]) if address in pods else None

    def pod_at(self, address: str) -> str:
        """A member elsewhere goes by its address."""
        return member.pod if (member := self.member_at(address)) else address

    def service_of(self, statefulset: str) -> str:
        return self.layout.services.get(statefulset, self.service)

    def domain_of(self, statefulset: str) -> str:
        return self.service_of(statefulset) + self.domain.removeprefix(self.service)

    def hostname(self, pod: str) -> str:
        return f"{pod}.{self.domain_of(Place.of(pod).statefulset)}"

    def address(self, pod: str) -> str:
        if is_external(pod):
            return pod
        advertised = (one.address for one in self.exposures if one.advertised and one.pod == pod)
        return next(advertised, f"{self.hostname(pod)}:{self.port}")

    @property
    def is_headless(self) -> bool:
        """Only then does DNS know its pods."""
        return self.is_replset or self.layout.headless_routers

    @property
    def seeds(self) -> list[str]:
        return list(map(self.address, self.groups[0].pods)) if self.is_headless else [f"{self.domain}:{self.port}"]

    @property
    def exposures(self) -> list[Exposure]:
        return [exposure for group in self.groups for exposure in group.exposures]

    @property
    def horizons(self) -> dict[str, str]:
        """The outside address of each member that has one."""
        return {item.pod: item.address for item in self.exposures if item.pod and item.address and not item.advertised}
