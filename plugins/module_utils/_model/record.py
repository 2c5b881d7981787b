"""The ConfigMap in which a cluster keeps what may never change, and what a killed run must hand on."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar

from .._base.data import Json, dig, digest
from .._base.errors import Refusal
from .cluster import Cluster
from .component import Component
from .kubernetes import meta
from .kubernetes.objects import Objects, require_owned
from .layout import DEFAULT_LAYOUT, Layout
from .member import Fence
from .spec import Account, KeySource, User
from .steps import Apply, Note, Step
from .unfinished import (
    Activity,
    Conversion,
    DataRestore,
    MajorityRecovery,
    Operation,
    TlsMove,
    operations_in,
    require_may_run,
)

FORMAT = "1"
WITNESSES, FLAGS = "witnesses.", "flags."
# The keys of the plain fields.
_KEYS = {
    "format": "format",
    "topology": "layout",
    "cluster_domain": "cluster-domain",
    "tls_mode": "tls-mode",
    "tls_secret": "tls-secret",
    "backup_engine": "backup",
    "backup_config": "backup-config",
    "backup_taken": "backup-taken",
    "restored": "restored",
    "born": "created",
    "key_fingerprint": "encryption-key",
}
_IMAGE_KEYS = {
    "mongodb_image": "default-image",
    "mongodb_backup.image": "default-backup-image",
    "mongodb_monitoring.image": "default-exporter-image",
}
_O = TypeVar("_O", bound=Operation)


@dataclass(frozen=True)
class Overlay:
    """The settings that were changed on running servers since their configuration file was made."""

    settings: Json = field(default_factory=dict)  # By dotted name.
    original: Json = field(default_factory=dict)  # As the file has them.
    found: Json = field(default_factory=dict)  # As the servers had those that the file lacks.
    flags: str = ""  # The same settings, for a server's command line.

    @property
    def stored(self) -> str:
        """The flags have a key of their own, which pods mount."""
        return json.dumps({"settings": self.settings, "original": self.original, "found": self.found}, sort_keys=True)


@dataclass(frozen=True)
class Record:
    """What it does not hold is empty."""

    name: str
    created: str = ""  # By its metadata, which a tool that recreates objects does not keep.
    format: str = ""
    topology: str = ""  # "sharded" or "replica set".
    cluster_domain: str = ""
    layout: Layout = DEFAULT_LAYOUT
    ipv6: bool = False
    images: dict[str, str] = field(default_factory=dict)  # The default at first use, by variable.
    ports: dict[str, int] = field(default_factory=dict)  # By component.
    set_names: dict[str, str] = field(default_factory=dict)  # Where MongoDB's is not the component's.
    set_ids: dict[str, str] = field(default_factory=dict)
    fences: dict[str, Fence] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()  # Shards that have been drained.
    accounts: dict[str, str] = field(default_factory=dict)  # Ours: a user's Secret, or a role's DB.NAME.
    tls_mode: str = ""  # The one that every server has reached.
    tls_secret: str = ""
    monitoring: bool = False  # A PodMonitor or PrometheusRule may exist.
    backup_engine: str = ""
    backup_config: str = ""  # A hash of what the agents were given, or "unknown", or "source".
    backup_taken: str = ""
    restored: str = ""
    born: str = ""  # What `created` was when backups were turned on.
    ways_back: tuple[str, ...] = ()  # From the oldest.
    encryption: KeySource | None = None
    key_fingerprint: str = ""
    password_secrets: tuple[str, ...] = ()  # Those of `configuration` that may exist.
    network_policy: bool = False  # One may exist.
    spans: bool = False  # A set may have members that are not our pods.
    seeds: dict[str, tuple[str, ...]] = field(default_factory=dict)  # The members of each set that it joined.
    follows: bool = False  # Another site was the first when this one was last deployed.
    site_term: int = 0  # Rises each time that a site becomes the first.
    advertised: dict[str, str] = field(default_factory=dict)  # The pod of each address that one has ever had.
    witnesses: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Members start only once one answers.
    overlays: dict[str, Overlay] = field(default_factory=dict)  # By StatefulSet and file.
    converted: bool = False  # It began as a replica set.
    unfinished: tuple[Operation, ...] = ()

    @classmethod
    def of(cls, name: str, data: Json, created: str = "") -> Record:
        def family(prefix: str) -> dict[str, str]:
            return {key.removeprefix(prefix): value for key, value in data.items() if key.startswith(prefix)}

        return cls(
            name,
            created,
            **{attribute: data.get(key, "") for attribute, key in _KEYS.items()},
            layout=Layout(**json.loads(data.get("names", "{}"))),
            ipv6="ipv6" in data,
            ways_back=tuple(data.get("ways-back", "").split()),
            images={variable: data[key] for variable, key in _IMAGE_KEYS.items() if key in data},
            ports={component: int(port) for component, port in family("port.").items()},
            set_names=family("set-name."),
            set_ids=family("id."),
            fences={replset: Fence.of(text.split()) for replset, text in family("fence.").items()},
            removed=frozenset(family("removed.")),
            accounts={key: value for key, value in data.items() if key.startswith(("user.", "role."))},
            monitoring="monitoring" in data,
            encryption=KeySource(**json.loads(data["encryption"])) if "encryption" in data else None,
            password_secrets=tuple(data.get("password-secrets", "").split()),
            network_policy="network-policy" in data,
            spans="spans" in data,
            follows="follows" in data,
            site_term=int(data.get("site-term", 0)),
            advertised=json.loads(data.get("advertised", "{}")),
            seeds={replset: tuple(text.split()) for replset, text in family("seeds.").items()},
            witnesses={replset: tuple(text.split()) for replset, text in family(WITNESSES).items()},
            overlays={
                key: Overlay(**json.loads(text), flags=data.get(FLAGS + key, ""))
                for key, text in family("overlay.").items()
            },
            converted="converted" in data,
            unfinished=tuple(operations_in(data)),
        )

    @property
    def stored(self) -> dict[str, str]:
        """Its facts. The operations and the accounts are written one by one."""
        data = {
            **{key: getattr(self, attribute) for attribute, key in _KEYS.items()},
            "names": "" if self.layout == DEFAULT_LAYOUT else json.dumps(asdict(self.layout)),
            "ipv6": "true" if self.ipv6 else "",
            "ways-back": " ".join(self.ways_back),
            "monitoring": "on" if self.monitoring else "",
            "encryption": json.dumps(asdict(self.encryption)) if self.encryption else "",
            "password-secrets": " ".join(self.password_secrets),
            "network-policy": "on" if self.network_policy else "",
            "spans": "true" if self.spans else "",
            "follows": "true" if self.follows else "",
            "site-term": str(self.site_term or ""),
            "advertised": json.dumps(self.advertised, sort_keys=True) if self.advertised else "",
            **{f"seeds.{replset}": " ".join(seeds) for replset, seeds in self.seeds.items()},
            **{WITNESSES + replset: " ".join(addresses) for replset, addresses in self.witnesses.items()},
            **{_IMAGE_KEYS[variable]: image for variable, image in self.images.items()},
            **{f"port.{component}": str(port) for component, port in self.ports.items()},
            **{f"set-name.{replset}": name for replset, name in self.set_names.items()},
            **{f"id.{replset}": set_id for replset, set_id in self.set_ids.items()},
            **{f"fence.{replset}": str(fence) for replset, fence in self.fences.items()},
            **{f"overlay.{key}": one.stored for key, one in self.overlays.items()},
            **{FLAGS + key: one.flags for key, one in self.overlays.items()},
            "converted": "true" if self.converted else "",
            **{f"removed.{shard}": "true" for shard in self.removed},
        }
        return {key: value for key, value in data.items() if value}

    def having(self, **facts: Any) -> Record:
        return replace(self, **facts)

    def set_id(self, component: Component) -> str:
        return self.set_ids.get(component.name, "")

    def set_name(self, component: Component) -> str:
        return self.set_names.get(component.name, component.name if component.name in self.ports else "")

    def find(self, kind: type[_O]) -> _O | None:
        return next((operation for operation in self.unfinished if isinstance(operation, kind)), None)

    @property
    def restoring(self) -> DataRestore | None:
        """One that has begun to replace the data, and that no run has seen end well."""
        return restore if (restore := self.find(DataRestore)) and restore.phase == "replacing" else None

    @property
    def own_since(self) -> str:
        """Backups from before are an earlier cluster's, of the same name, until a restore makes this one its heir."""
        return "" if self.restored else self.born or self.created

    def owns(self, account: Account) -> bool:
        return _account_key(account) in self.accounts

    def secret_of(self, user: User) -> str:
        return self.accounts.get(_account_key(user), "")

    @property
    def user_secrets(self) -> list[str]:
        """Also of users that the inventory no longer lists."""
        return list(dict.fromkeys(value for key, value in self.accounts.items() if key.startswith("user.")))

    def note(self, text: str, **facts: Any) -> list[Step]:
        """Gives these fields these values, where they have others."""
        return self._note(text, self._changes(facts))

    def enter(self, text: str, operation: Operation, **facts: Any) -> list[Step]:
        """Begins an operation, or moves it to its next phase."""
        return self._note(text, ({} if operation in self.unfinished else operation.stored) | self._changes(facts))

    def end(self, text: str, operation: Operation | None, **facts: Any) -> list[Step]:
        return self._note(text, dict.fromkeys(operation.stored if operation else ()) | self._changes(facts))

    def own(self, account: Account) -> list[Step]:
        key, value = _account_key(account), account.secret if isinstance(account, User) else account.key
        text = f"record that {type(account).__name__.lower()} {account.name} is ours"
        return self._note(text, {} if self.accounts.get(key) == value else {key: value})

    def disown(self, account: Account) -> list[Step]:
        return self._note(
            f"record that {account.name} is gone", {_account_key(account): None} if self.owns(account) else {}
        )

    def _changes(self, facts: Json) -> Json:
        before, after = self.stored, replace(self, **facts).stored
        return {key: after.get(key) for key in after | before if before.get(key) != after.get(key)}

    def _note(self, text: str, data: Json) -> list[Step]:
        return [Note(text, "ConfigMap", self.name, {"data": data})] if data else []


def _account_key(account: Account) -> str:
    """A ConfigMap's keys cannot hold every name."""
    return f"{'user' if isinstance(account, User) else 'role'}.{digest(account.key)}"


def read_record(objects: Objects, cluster: Cluster) -> Record:
    live = objects.get("ConfigMap", cluster.record)
    if live:
        require_owned(live, cluster.name)
    data = dig(live, "data", default={})
    if data.get("format", FORMAT) != FORMAT:
        raise Refusal(
            f"Cluster {cluster.name} is stored in format {data['format']}, and this release of the "
            f"collection knows format {FORMAT}. Upgrade the collection."
        )
    return Record.of(cluster.record, data, dig(live, "metadata", "creationTimestamp", default=""))


def void_operations(objects: Objects, cluster: Cluster) -> list[Operation]:
    """A destroyed cluster has no config left to force. Its fences stay, so its members come back as was confirmed."""
    recoveries = [one for one in read_record(objects, cluster).unfinished if isinstance(one, MajorityRecovery)]
    return [*recoveries] if recoveries and not objects.owned("StatefulSet", cluster.name) else []


def require_clear(objects: Objects, cluster: Cluster, activity: Activity) -> None:
    void = void_operations(objects, cluster)
    require_may_run(activity, (one for one in read_record(objects, cluster).unfinished if one not in void))


def plan_record(objects: Objects, cluster: Cluster) -> list[Step]:
    record = read_record(objects, cluster)
    exposures = [exposure for component in cluster.present for exposure in component.exposures]
    facts: Json = {
        "format": FORMAT,
        "topology": cluster.topology,
        "layout": cluster.layout,
        "ipv6": cluster.existing.ipv6 or record.ipv6,
        "cluster_domain": cluster.cluster_domain,
        "ports": {component.name: component.port for component in cluster.present} | record.ports,
        "set_names": {one.name: one.set_name for one in cluster.replsets if one.set_name != one.name},
        "images": {"mongodb_image": cluster.default_image("mongodb_image")} | record.images,
        "tls_mode": record.tls_mode or cluster.tls.mode,
        "tls_secret": record.tls_secret or cluster.tls_secret,
        "spans": cluster.spans,
        "advertised": record.advertised | {one.address: one.pod for one in exposures if one.advertised},
    }
    text = f"record the cluster's identity in ConfigMap {cluster.record}"
    if objects.get("ConfigMap", cluster.record) is None:
        data = replace(record, **facts).stored
        return [Apply(text, meta.resource("ConfigMap", cluster.record, meta.cluster_labels(cluster), data=data), None)]
    steps = record.note(text, **facts)
    if cluster.existing.converting and not record.find(Conversion):
        steps = record.enter(f"record that {cluster.name} becomes sharded", Conversion(), **facts)
    if facts["tls_mode"] != cluster.tls.mode:
        steps += record.enter(f"record that the TLS mode moves to {cluster.tls.mode}", TlsMove(cluster.tls.mode))
    for operation in void_operations(objects, cluster):
        steps += record.end("record that the recovery ended when the cluster was destroyed", operation)
    return steps
