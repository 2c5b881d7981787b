"""What a MongoDB server says of itself, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from .._base.data import Json, dig
from .cluster import Cluster
from .component import Component
from .kubernetes.objects import Objects
from .member import is_external
from .record import read_record
from .sites import Holdings


class State(StrEnum):
    PRIMARY = "primary"
    SECONDARY = "secondary"
    ARBITER = "arbiter"
    ROUTER = "router"
    SYNCING = "syncing"  # In initial sync, recovery or rollback.
    EMPTY = "uninitiated"
    REMOVED = "removed"
    SILENT = "silent"


@dataclass(frozen=True)
class Peer:
    """A member, as another has heard of it."""

    state: State
    detail: str
    applied: float


@dataclass(frozen=True)
class Report:
    state: State = State.SILENT
    detail: str = ""  # MongoDB's own word for the state, or why there was no answer.
    version: str = ""
    compatibility: Json = field(default_factory=dict)
    config: Json | None = None
    set_id: str = ""
    term: int = 0
    applied: float = 0  # The time of the last write that it applied.
    source: str = ""  # The address of the member that it copies from.
    healthy_peers: frozenset[str] = frozenset()
    reachable_peers: frozenset[str] = frozenset()  # Those too that sync, and so vote without serving.
    heard: dict[str, float] = field(default_factory=dict)  # Seconds since each peer last answered its heartbeat.
    uptime: float = 0
    too_stale: bool = False  # No other member's oplog reaches back to its last write.
    in_maintenance: bool = False
    copied: int = 0  # Grows during initial sync.
    progress: str = ""  # Of that, in words.
    write_concern: Json | None = None
    certificate: str = ""  # The one that it served on our connection, as PEM.
    disk_used: float = 0  # From 0 to 1.
    community: bool | None = None  # Its edition.
    encrypted: bool | None = None
    address: str = ""  # Its own, in its config.
    peers: dict[str, Peer] = field(default_factory=dict)
    hearsay: bool = False  # It was not asked. This is what another member's heartbeats say of it.

    @property
    def serving(self) -> bool:
        return self.state in (State.PRIMARY, State.SECONDARY, State.ARBITER)


Reports = dict[str, Report]


def all_of(by_component: dict[str, Reports]) -> Reports:
    """Those of our pods."""
    return {pod: report for reports in by_component.values() for pod, report in reports.items() if not is_external(pod)}


def hosts_in(config: Json | None) -> list[str]:
    return [member["host"] for member in dig(config, "members", default=[])]


def is_outdated_view(observer: Report, address: str, peer: Report) -> bool:
    """A heartbeat to a replaced pod's old address hangs for 10 s, and all that time the peer still counts as well."""
    return peer.serving and observer.heard.get(address, 0) > peer.uptime


def voting_hosts(report: Report) -> list[str]:
    return [member["host"] for member in dig(report.config, "members", default=[]) if member["votes"]]


def current_primary(reports: Reports) -> str | None:
    """A deposed primary may not know it yet; the term tells."""
    newest = max((report.term for report in reports.values()), default=0)
    claimants = [pod for pod, report in reports.items() if report.state is State.PRIMARY]
    return next((pod for pod in claimants if reports[pod].term == newest), None)


def _primary_answers(reports: Reports) -> bool:
    primary = current_primary(reports)
    return primary is not None and not reports[primary].hearsay


def newest_config(reports: Reports) -> Json | None:
    if primary := current_primary(reports):
        return reports[primary].config
    configs = [report.config for report in reports.values() if report.config]
    return max(configs, key=lambda config: (config.get("term", -1), config["version"]), default=None)


HORIZON = "operatorless"


def horizon(horizons: dict[str, str], pod: str) -> str:
    """MongoDB wants one for every member or for none."""
    return horizons.get(pod, f"{pod}.invalid:27017")


def horizons_in(component: Component, config: Json | None) -> dict[str, str]:
    members = dig(config, "members", default=[])
    return {component.pod_at(item["host"]): found for item in members if (found := dig(item, "horizons", HORIZON))}


@dataclass(frozen=True)
class Sharding:
    """What the config servers hold."""

    draining: dict[str, bool] = field(default_factory=dict)  # By shard.
    balancing: bool = True
    window: Json = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Accounts:
    """The documents of `admin.system.users` and `admin.system.roles`, by `_id`."""

    users: dict[str, Json] = field(default_factory=dict)
    roles: dict[str, Json] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class BackupReport:
    """What a backup engine keeps in MongoDB."""

    config: Json | None = None
    covered: frozenset[str] = frozenset()  # The replica sets in the latest backup.
    agents: dict[str, str] = field(default_factory=dict)  # What is wrong with each live one, by pod.


@dataclass(frozen=True)
class Stock:
    """What a new member would have to copy."""

    compatibility: str
    size: int  # On disk, without the oplog and the free space within files.
    oplog_window: float | None  # None while the oplog has never been full.


@dataclass(frozen=True)
class Settings:
    """What a server says of some settings of its configuration, by their dotted names."""

    values: Json  # Of those that it can change while it runs.
    refused: dict[str, str] = field(default_factory=dict)  # Why it could not start with one.


@dataclass(frozen=True)
class Observed:
    objects: Objects
    now: datetime
    reports: dict[str, Reports]  # By component.
    accounts: dict[str, Accounts]  # By component, where it has a primary to ask.
    sharding: Sharding | None  # None while there is no primary to ask.
    backups: BackupReport = field(default_factory=BackupReport)
    cannot_read_secrets: bool = False  # Whatever depends on one is then left out.
    retrying: bool = True  # Whether a pod that keeps failing is given a fresh start.
    holdings: Holdings | None = None
    settings: dict[str, Settings] = field(default_factory=dict)  # By pod.
    stocks: dict[str, Stock] = field(default_factory=dict)  # Of the components whose volumes move.

    def unasked(self, cluster: Cluster) -> list[Component]:
        """The initiated replsets with no primary to ask. For them, a plan supposes the most that could be left."""
        record = read_record(self.objects, cluster)
        return [one for one in cluster.replsets if record.set_id(one) and not _primary_answers(self.reports[one.name])]
