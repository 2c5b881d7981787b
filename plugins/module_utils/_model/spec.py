"""What the inventory asks for, with every default filled in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._base.data import Json, dig
from .component import Component, Hook, Part
from .sites import Join, Site
from .windows import Window

if TYPE_CHECKING:
    from .backup_engine import BackupEngine

CONFIG_REPLSET = "cfg"
DEFAULT_NAMESPACE = "mongodb"
MOST_LAG_SECONDS = 2
QUIESCE_SECONDS = 2
GENERATION = 3  # Of the newest pod template.
MANAGER_USER, BACKUP_USER = "operatorless", "operatorless-backup"
EXTERNAL = "$external"
# In the order in which a running cluster must pass through them.
CLUSTER_AUTH_MODES = ("keyFile", "sendKeyFile", "sendX509", "x509")
TLS_MODES = ("disabled", "allowTLS", "preferTLS", "requireTLS")


# They exist in every cluster, so the inventory can give them a password and nothing else.
STANDING_USERS = ("admin", "monitor")


DISRUPTIONS = ("none", "restart", "election")


@dataclass(frozen=True)
class Tls:
    mode: str
    secret_name: str | None
    extra_names: tuple[str, ...]
    issuer: Json | None = None  # cert-manager's.
    seconds: int | None = None  # A certificate's life.
    trust_delay: int = 0
    cluster_auth_mode: str = "keyFile"  # The one to end in.
    requires_client_certificates: bool = False
    auto_reload: Json | None = None  # The options of its container.
    cluster_secret_name: str = ""  # With the certificate that members present, and the CA of all who connect.

    @property
    def enabled(self) -> bool:
        return self.mode != "disabled"

    @property
    def between_members(self) -> bool:
        return self.mode in ("preferTLS", "requireTLS")


@dataclass(frozen=True)
class KeySource:
    """Where the master key of encryption at rest is."""

    secret: str  # It holds the key, or else the token for Vault.
    key: str
    generated: bool = False
    vault_server: str = ""
    vault_port: int = 0
    vault_path: str = ""
    ca_secret: str = ""  # For Vault's certificate.
    ca_key: str = ""


@dataclass(frozen=True)
class Store:
    """Where one cluster's backups are kept."""

    kind: str  # "volume", or PBM's name for a kind of object storage.
    folder: str
    settings: Json = field(repr=False)  # A pod's volume source, or PBM's settings for that kind.
    claim: Json | None = None  # The spec of the claim, where it is ours to make.
    credentials_secret: str = ""
    ca_secret: str = ""
    path: str = ""

    @property
    def is_volume(self) -> bool:
        return self.kind == "volume"

    @property
    def claim_name(self) -> str:
        return str(dig(self.settings, "persistentVolumeClaim", "claimName", default=""))


@dataclass(frozen=True)
class Schedule:
    cronjob: str
    cron: str
    time_zone: str
    keep: int | None


@dataclass(frozen=True)
class Backup:
    engine: BackupEngine
    image: str | None  # None stands for the engine's default.
    hook: Hook
    store: Store
    schedules: tuple[Schedule, ...]
    pitr_seconds: int  # 0 without point-in-time recovery.
    timeout: int
    container: Json
    throwaway: Json = field(default_factory=dict)

    @property
    def oplog_lateness(self) -> int:
        """The age of the saved oplog's end beyond which it counts as stalled."""
        return 2 * self.pitr_seconds + 120


@dataclass(frozen=True)
class Account:
    """A user or a role."""

    name: str
    db: str = "admin"
    roles: tuple[Json, ...] = ()
    absent: bool = False
    adopt: bool = False  # Whether one of this name that we did not make becomes ours.
    path: str = ""
    restrictions: tuple[Json, ...] = ()

    @property
    def key(self) -> str:
        """Its `_id` in MongoDB."""
        return f"{self.db}.{self.name}"


@dataclass(frozen=True)
class User(Account):
    secret: str = ""  # Ours, which holds its password.
    password: str = field(default="", repr=False)
    password_ref: tuple[str, str] | None = None  # A Secret of the user's, and its key.
    client_certificate: bool | None = None  # None gives one where we can.

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def is_external(self) -> bool:
        return self.db == EXTERNAL

    @property
    def generates_password(self) -> bool:
        return not (self.is_external or self.password or self.password_ref)


@dataclass(frozen=True)
class Role(Account):
    privileges: tuple[Json, ...] = ()


@dataclass(frozen=True)
class Monitoring:
    image: str | None  # None stands for the default.
    options: Json


@dataclass(frozen=True)
class Addon:
    """A companion workload. Each revision holds its parsed options."""

    name: str  # Of its Service, and the start of its other names.
    revisions: tuple[Json, ...]
    labels: dict[str, str]
    path: str
    user: str = ""

    @property
    def active(self) -> Json | None:
        """None also for one that has no workload."""
        return next((item for item in self.revisions if item["state"] == "active" and "image" in item), None)

    def deployment(self, revision: Json) -> str:
        return f"{self.name}-{revision['name']}"


@dataclass(frozen=True)
class Balancer:
    """What is None stays as it is."""

    enabled: bool | None = None
    window: Json | None = None  # MongoDB's activeWindow. Empty for none.


@dataclass(frozen=True)
class Limits:
    """What bounds one run."""

    only: frozenset[Part]
    plan_id: str | None
    allow_disruption: str
    timeout: int
    confirm: tuple[str, ...] = ()
    windows: tuple[Window, ...] = ()
    lag: int = MOST_LAG_SECONDS  # Up to which a member counts as caught up.


@dataclass(frozen=True)
class Spec:
    name: str
    namespace: str
    cluster_domain: str
    given_image: str | None
    image_pull_secrets: tuple[str, ...]
    labels: dict[str, str]
    tls: Tls
    components: tuple[Component, ...]
    default_write_concern: Json | None
    feature_compatibility_version: str | None
    allow_unsafe: bool
    limits: Limits
    backup: Backup | None = None
    users: tuple[User, ...] = ()
    roles: tuple[Role, ...] = ()
    paused: bool = False
    deletion_protection: bool = True
    monitoring: Monitoring | None = None
    addons: tuple[Addon, ...] = ()
    encryption: KeySource | None = None
    network_policy: Json | None = None
    balancer: Balancer | None = None
    adopt_from: str = ""
    join: Join | None = None
    sites: tuple[Site, ...] = ()

    @property
    def site(self) -> Site | None:
        return next((site for site in self.sites if site.is_ours), None)

    @property
    def other_sites(self) -> list[Site]:
        return [site for site in self.sites if not (site.is_ours or site.absent)]

    @property
    def first_site(self) -> Site | None:
        return next((site for site in self.sites if not site.absent), None)

    @property
    def leads(self) -> bool:
        """Whether it keeps what all sites share: users, shards, backups, and the defaults of MongoDB."""
        return self.first_site is self.site

    @property
    def spans(self) -> bool:
        return any(component.spans for component in self.replsets)

    def components_of(self, *parts: Part) -> list[Component]:
        """Those that should exist."""
        return [component for component in self.components if component.part in parts and not component.absent]

    @property
    def shards(self) -> list[Component]:
        """Those that should exist, or else the one replica set."""
        return self.components_of(Part.REPLSETS)

    def component(self, name: str) -> Component:
        return next(component for component in self.components if component.name == name)

    @property
    def present(self) -> list[Component]:
        return self.components_of(*Part)

    @property
    def replsets(self) -> list[Component]:
        """Config servers and shards alike."""
        return self.components_of(Part.CONFIG_SERVER, Part.REPLSETS)

    @property
    def sharded(self) -> bool:
        return bool(self.components_of(Part.MONGOS))

    @property
    def home(self) -> Component:
        """The replica set that holds the cluster's users and defaults."""
        return self.replsets[0]

    @property
    def entrance(self) -> Component:
        """Where clients connect."""
        return self.present[-1]

    @property
    def outside_names(self) -> list[str]:
        addresses = (exposure.address for one in self.present for exposure in one.exposures if exposure.address)
        return list(dict.fromkeys(address.rpartition(":")[0].strip("[]") for address in addresses))


def is_standing(user: Account) -> bool:
    return user.db == "admin" and user.name in STANDING_USERS


def grant_key(grant: Json) -> str:
    return f"{grant['db']}.{grant['role']}"
