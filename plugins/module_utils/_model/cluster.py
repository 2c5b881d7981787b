"""A cluster: its spec, what it has settled on since it was made, and the names that follow from both."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .._base.data import Json
from .._base.errors import InputError
from .component import Component, Group, Kind
from .images import DEFAULT_IMAGES
from .layout import DEFAULT_LAYOUT, Layout
from .member import Fence
from .spec import GENERATION, KeySource, Spec


@dataclass(frozen=True)
class Existing:
    """What only the record and the live objects can tell. The default is a cluster that is still to be made."""

    layout: Layout = DEFAULT_LAYOUT
    ipv6: bool = False  # A cluster that was made without it is not restarted for it.
    images: dict[str, str] = field(default_factory=dict)  # The defaults that it began with, by variable.
    generations: dict[str, int] = field(default_factory=dict)  # Of the pod templates, by StatefulSet.
    fences: dict[str, Fence] = field(default_factory=dict)  # By replica set.
    tls_secret: str = ""  # The one that pods mount.
    former_tls_secret: str = ""  # One that they may still mount.
    former_tls_modes: tuple[str, ...] = ()  # Those that they may still run.
    cluster_auth_mode: str = ""  # The one that the pods have, or are being given. Empty while none runs.
    encryption: KeySource | None = None  # The key that volumes may need.
    password_versions: dict[str, int] = field(default_factory=dict)  # By StatefulSet. 0 leaves them in the ConfigMap.
    configurations: dict[str, Json] = field(default_factory=dict)  # Of the files that live changes have left behind.
    converting: bool = False  # Its one shard is a replica set that clients still connect to.
    backups_on_one_node: bool = False  # The backup claim is not ReadWriteMany.


@dataclass(frozen=True)
class Cluster(Spec):
    existing: Existing = field(default_factory=Existing)

    def having(self, **facts: Any) -> Cluster:
        return replace(self, existing=replace(self.existing, **facts))

    @property
    def layout(self) -> Layout:
        return self.existing.layout

    def default_image(self, variable: str) -> str:
        return self.existing.images.get(variable, DEFAULT_IMAGES[variable])

    @property
    def image(self) -> str:
        return self.given_image or self.default_image("mongodb_image")

    def generation(self, group: Group) -> int:
        return self.existing.generations.get(group.statefulset, GENERATION)

    def with_generation(self, group: Group, generation: int) -> Cluster:
        return self.having(generations=self.existing.generations | {group.statefulset: generation})

    def configuration(self, group: Group) -> Json:
        """What its configuration file is made from."""
        return self.existing.configurations.get(group.statefulset, group.configuration)

    def fence(self, component: Component) -> Fence:
        return self.existing.fences.get(component.name, Fence())

    @property
    def topology(self) -> str:
        return "sharded" if self.sharded else "replica set"

    def has_agent(self, group: Group) -> bool:
        is_current = group.kind not in (Kind.ARBITER, Kind.MONGOS) and not group.is_delayed
        return bool(self.backup and self.backup.engine.has_agents) and is_current

    @property
    def agent_pods(self) -> tuple[str, ...]:
        return tuple(
            pod for one in self.replsets for group in one.groups if self.has_agent(group) for pod in group.pods
        )

    @property
    def tls_anywhere(self) -> bool:
        return any(mode != "disabled" for mode in (self.tls.mode, *self.existing.former_tls_modes))

    @property
    def tls_everywhere(self) -> bool:
        return "disabled" not in (self.tls.mode, *self.existing.former_tls_modes)

    @property
    def tls_is_moving(self) -> bool:
        return bool(self.existing.former_tls_modes or self.existing.former_tls_secret)

    @property
    def cluster_auth_mode(self) -> str:
        """That of the pod templates."""
        return self.existing.cluster_auth_mode or self.tls.cluster_auth_mode

    @property
    def uses_x509(self) -> bool:
        return {self.cluster_auth_mode, self.tls.cluster_auth_mode} != {"keyFile"}

    @property
    def sends_x509(self) -> bool:
        """Every member then accepts the members' certificate as a login. Otherwise, every one accepts the keyfile."""
        return self.cluster_auth_mode in ("sendX509", "x509")

    @property
    def current_tls_secret(self) -> str:
        """The one whose certificate is up to date between runs."""
        return self.tls.secret_name if self.tls.secret_name and self.tls.auto_reload is not None else self.tls_secret

    @property
    def members_secret(self) -> str:
        """The one whose certificate members present."""
        return self.tls.cluster_secret_name or self.current_tls_secret

    @property
    def record(self) -> str:
        return record_name(self.name)

    @property
    def lock(self) -> str:
        return f"{self.name}-mongodb-lock"

    @property
    def drill_lock(self) -> str:
        return f"{self.name}-mongodb-drill"

    @property
    def oplog_check(self) -> str:
        return self.job_name("oplog-check")

    def job_name(self, task: str) -> str:
        """Short enough for the label that its pods get."""
        return f"{self.name[:40].rstrip('-')}-{task}"

    @property
    def plain_name(self) -> str:
        """Of each object that is the only one of its kind."""
        return f"{self.name}-mongodb"

    @property
    def keyfile_secret(self) -> str:
        return self.layout.keyfile_secret.format(cluster=self.name)

    @property
    def manager_secret(self) -> str:
        return f"{self.name}-mongodb-manager"

    @property
    def backup_secret(self) -> str:
        return f"{self.name}-mongodb-backup"

    @property
    def ca_secret(self) -> str:
        return f"{self.name}-ca-cert"

    @property
    def tls_secret(self) -> str:
        """What the pods mount. A certificate of the user's gets there as a copy, once it has been checked."""
        return self.existing.tls_secret or (self.tls_copy if self.tls.secret_name else self.tls_generated)

    @property
    def tls_generated(self) -> str:
        return f"{self.name}-ssl"

    @property
    def tls_copy(self) -> str:
        return f"{self.name}-mongodb-tls"

    @property
    def tls_adopted(self) -> tuple[str, str]:
        """Copies of a former owner's certificates, where no Secret had our form: the served one, and the members'."""
        return f"{self.name}-adopted-tls", f"{self.name}-adopted-cluster-tls"

    def standing_name(self, user: str) -> str:
        """What MongoDB calls `admin` or `monitor`."""
        return self.layout.user_prefix + user

    def connection_secret(self, user: str) -> str:
        return f"{self.name}-{user}-connection"


def record_name(cluster: str) -> str:
    return f"{cluster}-mongodb-record"


def no_such_cluster(name: str, namespace: str) -> InputError:
    return InputError("mongodb_name", f"there is no cluster {name} in namespace {namespace}.")
