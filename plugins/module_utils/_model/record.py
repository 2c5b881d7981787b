"""The ConfigMap in which a cluster keeps what may never change, and what a killed run must hand on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .._base.data import Json, dig, digest
from .._base.errors import Refusal
from .kubernetes.objects import Objects, require_owned
from .spec import Account, Cluster, Component, User
from .steps import Patch, Step

FORMAT = 1


class NotedRestore(NamedTuple):
    request: str  # A hash of what was asked for.
    job: str
    backup: str

    def __str__(self) -> str:
        return " ".join(self)


@dataclass(frozen=True)
class Record:
    name: str
    data: dict[str, str]
    created: str = ""

    def set_id(self, component: Component) -> str:
        return self.data.get(f"id.{component.name}", "")

    def is_removed(self, name: str) -> bool:
        return f"removed.{name}" in self.data

    @property
    def balancer_paused(self) -> bool:
        return "balancer" in self.data

    @property
    def restoring(self) -> bool:
        """A restore has begun to replace the data, and no run has seen it end well."""
        return "restore" in self.data

    @property
    def unfinished_restore(self) -> NotedRestore | None:
        noted = self.data.get("restore") or self.data.get("restore-finishing")
        return NotedRestore(*noted.split()) if noted else None

    @property
    def own_since(self) -> str:
        """Backups from before are an earlier cluster's, of the same name, until a restore makes this one its heir."""
        return "" if "restored" in self.data else self.created

    def require_no_recovery(self) -> None:
        if "recovering" in self.data:
            raise Refusal("A recovery of the credentials is unfinished. Run the recover playbook again.")
        if any(key.startswith("fencing.") for key in self.data):
            raise Refusal("A recovery of a majority is unfinished. Run the recover playbook again.")

    def owns(self, account: Account) -> bool:
        return account_key(account) in self.data

    def secret_of(self, user: User) -> str:
        return self.data.get(account_key(user), "")

    @property
    def user_secrets(self) -> list[str]:
        """Also of users that the inventory no longer lists."""
        return [value for key, value in self.data.items() if key.startswith("user.")]

    def change(self, text: str, data: Json) -> Patch:
        return Patch(text, "ConfigMap", self.name, {"data": data})

    def ensure(self, text: str, data: Json) -> list[Step]:
        """None stands for a key that should be gone."""
        return [self.change(text, data)] if any(self.data.get(key) != data[key] for key in data) else []


def account_key(account: Account) -> str:
    """A ConfigMap's keys cannot hold every name."""
    return f"{'user' if isinstance(account, User) else 'role'}.{digest(account.key)}"


def read_record(objects: Objects, cluster: Cluster) -> Record:
    live = objects.get("ConfigMap", cluster.record)
    if live:
        require_owned(live, cluster.name)
    record = Record(
        cluster.record, dig(live, "data", default={}), dig(live, "metadata", "creationTimestamp", default="")
    )
    if record.data.get("format", str(FORMAT)) != str(FORMAT):
        raise Refusal(
            f"Cluster {cluster.name} is stored in format {record.data['format']}, and this release of the "
            f"collection knows format {FORMAT}. Upgrade the collection."
        )
    return record
